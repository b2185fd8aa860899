/*
 * Recovers the lines that tools printed from a log that a wrapper or a mailer has changed: it takes
 * prefixes off, and joins wrapped lines. It looks ahead by a fixed number of lines.
 */
#pragma once

#include "util/util.h"

struct unwrap;

/*
 * Each line goes to @consume, and keeps the space after its prefix as indentation. @row_starts is a
 * pattern, with no groups, that matches the start of a line of test results.
 */
struct unwrap *unwrap__new(const char *row_starts, line_consumer *consume, void *data);
void unwrap__free(struct unwrap *unwrap);
typedef struct unwrap unwrap_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(unwrap_t, unwrap__free)

/* Give the printable @line to @data, which is a struct unwrap. This is a line_consumer. */
void unwrap__feed(void *data, const char *line);

/* Pass on the lines that are still held. */
void unwrap__finish(struct unwrap *unwrap);
