/* A step's log: lines, in sections of bounded size. */
#pragma once

#include "util/base.h"

/* A stretch of a log. */
struct span {
	gint64 offset, bytes;
};

struct log;

/* With an @echo, each line that is kept also goes to stderr after that prefix. */
struct log *log__open(const char *path, const char *echo, GError **error);

/*
 * A log for one of several threads. Each of its sections is added to @trunk, in one piece, when it
 * ends. Until all of its branches are closed, nothing else may write to @trunk.
 */
struct log *log__branch(struct log *trunk);

/* False if any of it could not be written. */
bool log__close(struct log *log, GError **error);

/* @log may be NULL. */
void log__line(struct log *log, const char *line);

/* The same for a line of dm's own, which is marked as that. */
void log__remark(struct log *log, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * End the current section and say where it is. Of the next one, the first and last @keep bytes are
 * kept: a single test of perf's can print 28 MB.
 */
struct span log__section(struct log *log, size_t keep);

#define LOG_KEEP_BUILD (16 << 20)
#define LOG_KEEP_TEST (64 << 10)
