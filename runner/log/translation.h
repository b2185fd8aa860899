/* Reads the messages of gcc, make, ld and the shell in other languages. */
#pragma once

#include "util/util.h"

/*
 * The trimmed @line, with English for the words and the punctuation that show what kind of line it
 * is. The rest is left as it was. NULL if there is nothing to translate.
 */
char *translation__to_english(const char *line);
