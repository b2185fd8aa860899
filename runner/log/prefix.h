/*
 * A prefix is what a wrapper puts before each line of a log: a time stamp, a job's name, or a
 * mail's quote marks. No wrapper is known by name. The text before a line that some tool is known
 * to print is an example of a prefix, and another line has that prefix if it begins in the same
 * shape.
 */
#pragma once

#include "util/util.h"

struct prefixes;

struct prefixes *prefixes__new(void);
void prefixes__free(struct prefixes *prefixes);

/*
 * A tool's output seems to start at @start in @line. Return the length of the line's prefix, and
 * remember its shape if one of the @neighbours, the lines around it, has that shape too.
 */
size_t prefixes__learn(struct prefixes *prefixes, const char *line, size_t start,
		       const char *const *neighbours);

/* The length of the prefix of any @line, without the space after it. It is 0 if there is none. */
size_t prefixes__length(const struct prefixes *prefixes, const char *line);
