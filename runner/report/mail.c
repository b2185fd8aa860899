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
	g_auto(GStrv) lines = g_strsplit(body, "\n", -1);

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
	g_autofree char *name = text__capture("\\A(.*) <", ident);
	g_autofree char *address = text__capture("<(\\S+)>", ident);
	InternetAddress *user;
	char *header;

	if (!name || !address)
		return NULL;
	user = internet_address_mailbox_new(name, address);
	header = internet_address_to_string(user, NULL, true);
	g_object_unref(user);
	return header;
}

static void add_header(GMimeHeaderList *headers, const char *name, const char *value)
{
	if (value && *value)
		g_mime_header_list_append(headers, name, value, "UTF-8");
}

/* Add a header with those of @words that are plain addresses or ids, each in angle brackets. */
static void add_list(GMimeHeaderList *headers, const char *name, char *const *words,
		     const char *separator)
{
	static GRegex *plain;
	g_autoptr(GPtrArray) kept = strings__new(NULL);
	g_autofree char *value = NULL;

	for_each_string(word, words) {
		if (text__has(&plain, "\\A[!#-'*+\\--9=?-Z^-~]{1,250}\\z", word))
			strings__printf(kept, "<%s>", word);
	}
	value = strings__join(kept, separator);
	add_header(headers, name, value);
}

/* Address the mail to all who got the one with the headers @original, and thread it under that. */
static void add_thread(GMimeHeaderList *headers, const json_t *original)
{
	g_auto(GStrv) from = json__lines(original, "from");
	g_auto(GStrv) cc = json__lines(original, "cc");
	g_auto(GStrv) id = json__lines(original, "message_id");
	g_auto(GStrv) earlier = json__lines(original, "references");
	g_autoptr(GPtrArray) thread = strings__new(const_strv(earlier));

	strings__extend(thread, const_strv(id));
	add_list(headers, "To", from, ", ");
	add_list(headers, "Cc", cc, ", ");
	add_list(headers, "In-Reply-To", id, " ");
	add_list(headers, "References", (char **)thread->pdata, " ");
}

/* @original has the headers of the mail that it answers, and may be NULL. */
static void put_message(const struct report *report, const json_t *original, const char *body,
			FILE *out)
{
	GMimeHeaderList *headers = g_mime_header_list_new(NULL);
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
	g_autofree char *to = addresses ? g_strjoinv(", ", addresses) : NULL;
	g_autofree char *text = NULL;

	line[fit(line, SUBJECT_CHARS_MAX)] = '\0';
	add_header(headers, "From", user ?: from);
	if (original)
		add_thread(headers, original);
	else
		add_header(headers, "To", to);
	add_header(headers, "Subject", line);
	add_header(headers, "Date", date);
	text = g_mime_header_list_to_string(headers, NULL);
	g_object_unref(headers);
	fprintf(out,
		"%sMIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\n"
		"Content-Transfer-Encoding: 8bit\nAuto-Submitted: auto-generated\n\n",
		text);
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
