/* Reading the messages of an mbox, a folder or a maildir. */
#pragma once

#include "source/letter.h"

#define MAIL_MEGABYTES_MAX 100
#define MESSAGES_MAX 10000

/*
 * Add the messages at @location, which is "-" for stdin, to @letters. Add a line to @left_out for
 * each file or folder there that is not read, and may have a patch.
 */
bool mail_files__read(const char *location, GPtrArray *letters, GPtrArray *left_out,
		      GError **error);

/* Would "b4 am" have put its cover letter where mail_files__read() finds it? */
bool mail_files__include_cover(const char *location);
