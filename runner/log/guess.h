/* Guesses why a command failed, from the lines before it that are in no known format. */
#pragma once

#include "util/util.h"

/* The line that is the best guess so far. The struct starts as all zeros. */
struct guess {
	char *text; /* NULL if there is none */
	bool says_failure; /* it has a word such as "cannot", and is not a warning */
	bool ends_paragraph; /* a blank line follows it */
	size_t indent;
	unsigned int age; /* in lines, since the last complaint */
	GPtrArray *started; /* the names of the targets that make has started since */
};

void guess__clear(struct guess *guess);

/* Read a line in no known format. Here and below, lines keep their indentation. */
void guess__read_unknown(struct guess *guess, const char *line);

/* Read a line such as "CC util/x.o". */
void guess__read_progress(struct guess *guess, const char *line);

/* Count a line that cannot be the guess. */
void guess__skip(struct guess *guess, const char *line);

/* Take the guess for the failure that @line reports, or NULL. The caller frees it. */
char *guess__take(struct guess *guess, const char *line);
