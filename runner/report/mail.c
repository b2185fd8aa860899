/* A whole message, as RFC 5322 and MIME have it. */
#include "report/report.h"

#include <gmime/gmime.h>

#include "report/classic.h"
#include "source/git.h"

#define SUBJECT_CHARS_MAX 400
#define LINE_BYTES_MAX 998
#define MBOX_LINE "From dm Mon Sep 17 00:00:00 2001\n" /* with the date that git uses */

/* As many of @text's first bytes as are whole characters, up to @max. */
static size_t fit(const char *text, size_t max)
{
	const char *end;

	g_utf8_validate(text, (gssize)strnlen(text, max), &end);
	return end - text;
}

/* A line that reads as the start of another message, or as this one's end, is indented. */
static void put_body(const char *body, FILE *out)
{
	g_auto(GStrv) lines = g_strsplit_set(body, "\n", -1);

	for (char **next = lines; next[0] && (next[1] || **next); next++) {
		const char *line = *next;

		do {
			int size = (int)fit(line, LINE_BYTES_MAX - 1);
			bool special = g_str_has_prefix(line, "From ") || *line == '.';

			fprintf(out, "%s%.*s\n", special ? " " : "", size, line);
			line += size ?: (int)strlen(line);
		} while (*line);
	}
}

static void print_body(const struct report *report, FILE *out)
{
	g_autofree char *reply = report__reply(report);

	/* The table would show the base's failures too, which the verdict does not count. */
	if (reply) {
		fputs(reply, out);
		return;
	}
	if (report__has_history(report)) {
		changes__text(report, out);
		fputc('\n', out);
	}
	report__text_body(report, out);
}

/* In the C locale, which is dm's for all but character sets. */
static char *date_of(const struct run *run)
{
	g_autoptr(GDateTime) start = run__start(run->id) ?: g_date_time_new_now_utc();

	return g_date_time_format(start, "%a, %d %b %Y %T %z");
}

static char *sender(void)
{
	const char *email = g_getenv("EMAIL");
	g_autofree char *address =
		email && *email ? g_strdup(email) :
				  g_strconcat(g_get_user_name(), "@", g_get_host_name(), NULL);

	return text__one_line(address);
}

/* git send-email would put any other sender into the body, as an author. May be NULL. */
static char *git_user(void)
{
	g_autofree char *said = git__ask(".", STRV("var", "GIT_COMMITTER_IDENT"), NULL);
	g_autofree char *ident = text__one_line(said ?: "");
	g_autofree char *name = text__capture(ident, "\\A(.*) <");
	g_autofree char *address = text__capture(ident, "<(\\S+)>");
	InternetAddress *user;
	char *header;

	if (!name || !address)
		return NULL;
	user = internet_address_mailbox_new(name, address);
	header = internet_address_to_string(user, NULL, true);
	g_object_unref(user);
	return header;
}

/* GMime leaves what looks like an encoded word as it is, and a reader would then decode it. */
static void put_subject(const char *subject, FILE *out)
{
	GMimeHeaderList *headers = g_mime_header_list_new(NULL);
	g_autoptr(GString) text =
		g_string_new_len(subject, (gssize)fit(subject, SUBJECT_CHARS_MAX));
	g_autofree char *encoded = NULL;

	g_string_replace(text, "=?", "= ?", 0);
	g_mime_header_list_append(headers, "Subject", text->str, "UTF-8");
	encoded = g_mime_header_list_to_string(headers, NULL);
	fputs(encoded, out);
	g_object_unref(headers);
}

/*
 * Print @name with each of @words that can stand in a header as it is, between @before and @after.
 * GMime would parse them, and drop those that are not strictly valid, as many message ids are not.
 */
static void put_list(const char *name, const GPtrArray *words, const char *before,
		     const char *after, const char *separator, FILE *out)
{
	bool any = false;

	for_each_string(word, strings__strv(words)) {
		if (!text__has(REGEX("\\A[!#-'*+\\--9=?-Z^-~]{1,250}\\z"), word))
			continue;
		fprintf(out, "%s %s%s%s", any ? separator : name, before, word, after);
		any = true;
	}
	fputs(any ? "\n" : "", out);
}

/* Address the mail to all who got the one with the headers @original, and thread it under that. */
static void put_thread(const json_t *original, FILE *out)
{
	g_auto(GStrv) from = json__lines(original, "from");
	g_auto(GStrv) cc = json__lines(original, "cc");
	g_auto(GStrv) earlier = json__lines(original, "references");
	g_autoptr(GPtrArray) authors = strings__new(const_strv(from));
	g_autoptr(GPtrArray) others = strings__new(const_strv(cc));
	g_autoptr(GPtrArray) id = strings__new(STRV(json__string(original, "message_id")));
	g_autoptr(GPtrArray) thread = strings__new(const_strv(earlier));

	strings__extend(thread, strings__strv(id));
	put_list("To:", authors, "", "", ",\n", out);
	put_list("Cc:", others, "", "", ",\n", out);
	put_list("In-Reply-To:", id, "<", ">", "\n", out);
	put_list("References:", thread, "<", ">", "\n", out);
}

/* @original has the headers of the mail that it answers, and may be NULL. */
static void put_message(const struct report *report, const json_t *original, const char *body,
			FILE *out)
{
	g_autofree char *verdict = report__verdict(report);
	g_autofree char *subject = report__subject(report->run);
	g_autofree char *whole =
		original ? g_strconcat("Re: ", json__string(original, "subject"), NULL) :
			   g_strdup_printf("[dm] %s: %s", verdict, subject);
	g_autofree char *line = text__one_line(whole);
	g_autofree char *user = original ? git_user() : NULL;
	g_autofree char *from = sender();
	g_autofree char *date = date_of(report->run);
	g_auto(GStrv) addresses = classic__addresses(NULL);
	g_autofree char *to = addresses ? g_strjoinv(",\n ", addresses) : NULL;

	fprintf(out, "From: %s\n", user ?: from);
	if (original)
		put_thread(original, out);
	else if (to && *to)
		fprintf(out, "To: %s\n", to);
	put_subject(line, out);
	fprintf(out,
		"Date: %s\nMIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\n"
		"Content-Transfer-Encoding: 8bit\nAuto-Submitted: auto-generated\n\n",
		date);
	put_body(body, out);
}

void report__mail(const struct report *report, FILE *out)
{
	const json_t *gate = report->run->gate;
	g_autofree char *whole = NULL;
	unsigned int count = 0;

	g_mime_init();
	for_each_json(patch, json_object_get(gate, "patches")) {
		g_autofree char *body = text__printable(json__string(patch, "reply") ?: "", -1);

		if (!*body)
			continue;
		fputs(count++ ? "\n" MBOX_LINE : MBOX_LINE, out);
		put_message(report, json_object_get(patch, "in_reply_to"), body, out);
	}
	if (count) {
		say("this is an mbox of %u replies; to send them, split it with \"git mailsplit\"",
		    count);
		return;
	}
	whole = report__render(report, print_body);
	put_message(report, json_object_get(gate, "in_reply_to"), whole, out);
}
