/* Lines from a file or pipe, in bounded memory however long they are. */
#pragma once

#include "util/base.h"

/* A longer line comes in pieces. */
#define LINE_MAX_BYTES 16384

struct lines;

/* Takes one printable line, which lasts only for the call. */
typedef void line_consumer(void *data, const char *line);

enum lines_event {
	LINES_LINE,
	LINES_END,
	LINES_LATE,
	LINES_INTERRUPTED,
};

/* @fd stays the caller's. */
struct lines *lines__new(int fd);
void lines__free(struct lines *lines);
typedef struct lines lines_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(lines_t, lines__free)

/* The next *@length bytes of the input, which are more than LINE_MAX_BYTES unless it ends first. */
const char *lines__peek(struct lines *lines, size_t *length);

/*
 * Pass over the lines that come next, if they are further than 8 KB from the input's end and from
 * every match of the raw pattern @signs. Call it before each lines__next().
 */
void lines__skim(struct lines *lines, const GRegex *signs);

/*
 * Wait for a line until @deadline, on util/clock.h's clock. *@line is printable, has no newline,
 * and lasts until the next call.
 */
enum lines_event lines__next(struct lines *lines, gint64 deadline, const char **line);
