/*
 * GMime keeps a whole body in memory unless it can seek in its input, and the input may be a pipe.
 * So a mail is copied to one temporary file, and decoded into another.
 */
#include "log/mime.h"

#include <gmime/gmime.h>

#include "log/diagnostic.h"

/* GMime keeps the headers and the parts of a message in memory, at over 1 KB for a part. */
#define ITEMS_MAX 50000

/* GMime 3.2 has no support for g_autoptr(). */
typedef GMimeStream mime_stream_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mime_stream_t, g_object_unref)

struct decoder {
	GMimeStream *text;
	bool failed;
};

/* A log may begin with "Date: today", so one of the headers must be one that only mail has. */
static bool is_mail(const char *start)
{
	return text__has(REGEX("(?i)^(?=From |(?:.+\\n)*?(?:Content-T[\\w-]+|Message-ID|Received):)"
			       "(?:From .*+\\n)?(?:[\\w.-]++:.*+\\n(?:[ \\t].*+\\n)*+)++\\n"),
			 start);
}

/* What must be known about a mail before GMime parses it. */
struct outline {
	unsigned int messages;
	unsigned int items; /* lines that may be headers or boundaries, in the largest message */
};

static struct outline read_outline(int fd)
{
	g_autoptr(lines_t) lines = lines__new(fd);
	struct outline outline = { 0 };
	unsigned int items = 0;
	const char *line;

	while (lines__next(lines, G_MAXINT64, &line) == LINES_LINE) {
		if (g_str_has_prefix(line, "From ") &&
		    text__has(REGEX("^From \\S+ .*\\d\\d:\\d\\d.* \\d{4}"), line) &&
		    (outline.messages || !items)) {
			outline.messages++;
			items = 0;
		}
		items += g_str_has_prefix(line, "--") || line[strcspn(line, " \t:")] == ':';
		outline.items = MAX(outline.items, items);
	}
	return outline;
}

static GMimeStream *temporary_stream(void)
{
	g_autoptr(FILE) file = tmpfile();

	return file ? g_mime_stream_fs_new(dup(fileno(file))) : NULL;
}

static void write_line(struct decoder *decoder, const char *line)
{
	decoder->failed |= g_mime_stream_printf(decoder->text, "%s\n", line) < 0;
}

static void decode_part(GMimeObject *parent, GMimeObject *part, void *data);

static void decode_message(GMimeMessage *message, struct decoder *decoder)
{
	if (message)
		g_mime_message_foreach(message, decode_part, decoder);
}

static void decode_part(GMimeObject *parent, GMimeObject *part, void *data)
{
	struct decoder *decoder = data;
	GMimeContentType *type = g_mime_object_get_content_type(part);
	const char *charset = g_mime_content_type_get_parameter(type, "charset");
	g_autoptr(mime_stream_t) stream = NULL;
	GMimeFilter *to_utf8 = NULL;
	GMimeDataWrapper *content;

	if (GMIME_IS_MESSAGE_PART(part))
		decode_message(g_mime_message_part_get_message(GMIME_MESSAGE_PART(part)), decoder);
	/* A mail that was cut down by hand may have lost its boundaries. */
	if (GMIME_IS_MULTIPART(part) && !g_mime_multipart_get_count(GMIME_MULTIPART(part)))
		write_line(decoder, g_mime_multipart_get_prologue(GMIME_MULTIPART(part)) ?: "");
	content = GMIME_IS_PART(part) ? g_mime_part_get_content(GMIME_PART(part)) : NULL;
	/* An HTML part repeats the plain text beside it. */
	if (!content ||
	    (GMIME_IS_MULTIPART(parent) && g_mime_content_type_is_type(type, "*", "html")))
		return;
	stream = g_mime_stream_filter_new(decoder->text);
	if (charset && !text__matches_any(STRV("utf-8", "us-ascii"), charset))
		to_utf8 = g_mime_filter_charset_new(charset, "UTF-8");
	if (to_utf8) {
		g_mime_stream_filter_add(GMIME_STREAM_FILTER(stream), to_utf8);
		g_object_unref(to_utf8);
	}
	decoder->failed |= g_mime_data_wrapper_write_to_stream(content, stream) < 0;
	write_line(decoder, "");
}

/* A copy of the input that begins with @start and goes on at @fd, or NULL with errno set. */
static GMimeStream *copy_input(const char *start, size_t length, int fd)
{
	g_autoptr(mime_stream_t) input = g_mime_stream_pipe_new(dup(fd));
	g_autoptr(mime_stream_t) copy = temporary_stream();

	if (!copy || g_mime_stream_write(copy, start, length) < 0 ||
	    g_mime_stream_write_to_stream(input, copy) < 0 || g_mime_stream_reset(copy))
		return NULL;
	return g_steal_pointer(&copy);
}

/* The text of @mail, or NULL with errno set. */
static GMimeStream *decode_mail(GMimeStream *mail)
{
	struct outline outline = read_outline(GMIME_STREAM_FS(mail)->fd);
	g_autoptr(mime_stream_t) text = temporary_stream();
	struct decoder decoder = { .text = text };
	GMimeParser *parser;
	GMimeMessage *message;

	if (!text)
		return NULL;
	if (outline.items > ITEMS_MAX) {
		say("the mail is too large to decode, so it is read as it is");
		return g_object_ref(mail);
	}
	parser = g_mime_parser_new_with_stream(mail);
	/* In an mbox, any "From " ends a message. A patch that git has saved does not escape it. */
	if (outline.messages > 1)
		g_mime_parser_set_format(parser, GMIME_FORMAT_MBOX);
	while (!g_mime_parser_eos(parser) &&
	       (message = g_mime_parser_construct_message(parser, NULL))) {
		decode_message(message, &decoder);
		g_object_unref(message);
	}
	if (!g_mime_parser_eos(parser))
		say("a message in the mbox is malformed, so the rest is not read");
	g_object_unref(parser);
	return decoder.failed ? NULL : g_steal_pointer(&text);
}

bool mime__read_lines(int fd, line_consumer *consume, void *data, GError **error)
{
	g_autoptr(mime_stream_t) mail = NULL;
	g_autoptr(mime_stream_t) text = NULL;
	g_autoptr(lines_t) lines = lines__new(fd);
	size_t length;
	const char *start = lines__peek(lines, &length);
	g_autofree char *printable = text__printable(start, (gssize)MIN(length, LINE_MAX_BYTES));
	g_autoptr(GRegex) signs =
		g_regex_new(diagnostic__signs, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
	const char *line;

	if (is_mail(printable)) {
		g_mime_init();
		mail = copy_input(start, length, fd);
		text = mail ? decode_mail(mail) : NULL;
		if (!text || lseek(GMIME_STREAM_FS(text)->fd, 0, SEEK_SET))
			return file__error("a temporary file for the mail", error);
		lines__free(lines);
		lines = lines__new(GMIME_STREAM_FS(text)->fd);
	}
	for (;;) {
		lines__skim(lines, signs);
		if (lines__next(lines, G_MAXINT64, &line) != LINES_LINE)
			return true;
		consume(data, line);
	}
}
