#include "util/lines.h"

#include "util/clock.h"
#include "util/interrupt.h"
#include "util/text.h"

/* A piece never ends closer than this to its line's end, so what ends a line stays in one piece. */
#define TAIL_BYTES 128

/* lines__skim() keeps this much on each side of a sign. */
#define CONTEXT_BYTES 8192

struct lines {
	GPollFD fds[2]; /* the input, and the interrupt */
	bool at_end;
	bool after_cr; /* which ends a line, alone or with a newline */
	char *line;
	size_t start, end;
	/* These are offsets in the input. */
	guint64 dropped; /* of the buffer */
	guint64 next_look; /* lines__skim() keeps the lines before this */
	guint64 wanted; /* the bytes before this are near a sign */
	char buffer[4 * LINE_MAX_BYTES];
};

struct lines *lines__new(int fd)
{
	struct lines *lines = g_new0(struct lines, 1);

	lines->fds[0] = (GPollFD){ .fd = fd, .events = G_IO_IN };
	g_cancellable_make_pollfd(interrupt__cancellable(), &lines->fds[1]);
	return lines;
}

void lines__free(struct lines *lines)
{
	if (!lines)
		return;
	g_cancellable_release_fd(interrupt__cancellable());
	g_free(lines->line);
	g_free(lines);
}

/* Move the next line, if a whole one has been read, to lines->line. */
static bool take_line(struct lines *lines)
{
	const char *start, *newline;
	size_t len;

	if (lines->after_cr && lines->start < lines->end) {
		lines->start += lines->buffer[lines->start] == '\n';
		lines->after_cr = false;
	}
	start = lines->buffer + lines->start;
	len = MIN(lines->end - lines->start, LINE_MAX_BYTES);
	newline = memchr(start, '\n', len);
	newline = memchr(start, '\r', newline ? (size_t)(newline - start) : len) ?: newline;
	lines->after_cr |= newline && *newline == '\r';
	if (newline)
		len = newline - start;
	else if (len == LINE_MAX_BYTES)
		len -= TAIL_BYTES;
	else if (!lines->at_end || !len)
		return false;
	g_free(lines->line);
	lines->line = text__printable(start, (gssize)len);
	lines->start += newline ? len + 1 : len;
	return true;
}

static void fill(struct lines *lines, gint64 microseconds)
{
	ssize_t got;

	lines->dropped += lines->start;
	lines->end -= lines->start;
	memmove(lines->buffer, lines->buffer + lines->start, lines->end);
	lines->start = 0;
	if (g_poll(lines->fds, 2, (int)MIN(microseconds / 1000 + 1, G_MAXINT)) <= 0 ||
	    !lines->fds[0].revents)
		return;
	got = read(lines->fds[0].fd, lines->buffer + lines->end,
		   sizeof(lines->buffer) - lines->end);
	if (got > 0)
		lines->end += got;
	else if (!got || (errno != EINTR && errno != EAGAIN))
		lines->at_end = true;
}

const char *lines__peek(struct lines *lines, size_t *length)
{
	while (lines->end - lines->start < sizeof(lines->buffer) && !lines->at_end &&
	       !interrupted(NULL))
		fill(lines, G_MAXINT64);
	*length = lines->end - lines->start;
	return lines->buffer + lines->start;
}

/* The offset of the first sign in @bytes, or else their @length. */
static size_t find_sign(const GRegex *signs, const char *bytes, size_t length)
{
	g_autoptr(GMatchInfo) match = NULL;
	int start = (int)length;

	if (g_regex_match_full(signs, bytes, (gssize)length, 0, 0, &match, NULL))
		g_match_info_fetch_pos(match, 0, &start, NULL);
	return start;
}

void lines__skim(struct lines *lines, const GRegex *signs)
{
	while (lines->dropped + lines->start >= lines->next_look) {
		size_t length;
		const char *ahead = lines__peek(lines, &length);
		size_t sign = find_sign(signs, ahead, length);
		size_t far = sign - MIN(sign, CONTEXT_BYTES);
		const char *newline = memrchr(ahead, '\n', far);
		guint64 offset = lines->dropped + lines->start;

		if (sign < 2 * (size_t)CONTEXT_BYTES) {
			/* Other signs may come before the next look, and need their context too. */
			lines->next_look = offset + sign + CONTEXT_BYTES / 2;
			lines->wanted = lines->next_look + CONTEXT_BYTES;
		} else if (offset < lines->wanted) {
			lines->next_look = lines->wanted;
		} else {
			lines->start += newline ? (size_t)(newline + 1 - ahead) : far;
		}
	}
}

enum lines_event lines__next(struct lines *lines, gint64 deadline, const char **line)
{
	while (!take_line(lines)) {
		gint64 left = deadline - clock__now();

		if (interrupted(NULL))
			return LINES_INTERRUPTED;
		if (lines->at_end)
			return LINES_END;
		if (left <= 0)
			return LINES_LATE;
		fill(lines, left);
	}
	*line = lines->line;
	return LINES_LINE;
}
