/* git splits the mail, and later applies it. This file only decides which messages, in what order.
 */
#include "source/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <gmime/gmime.h>
#include <unistd.h>

#include "source/git.h"
#include "source/series.h"
#include "util/file.h"
#include "util/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ADDRESSES_MAX 100

static void letter__free(void *data)
{
	struct letter *letter = data;

	json_decref(letter->headers);
	g_free(letter->path);
	g_free(letter->subject);
	g_free(letter->title);
	g_free(letter->text);
	g_free(letter);
}

void mailbox__free(struct mailbox *mailbox)
{
	if (!mailbox)
		return;
	g_ptr_array_unref(mailbox->patches);
	g_ptr_array_unref(mailbox->letters);
	g_free(mailbox->base);
	g_free(mailbox);
}

/* Copy @path to @scratch as git can read it, and add the copy to @inputs unless it is blank. */
static bool add_input(GPtrArray *inputs, const char *path, const char *scratch, size_t *room,
		      GError **error)
{
	g_autoptr(FILE) file =
		strcmp(path, "-") != 0 ? fopen(path, "re") : fdopen(dup(STDIN_FILENO), "r");
	g_autoptr(GString) text = g_string_new(NULL);
	char buffer[1 << 16];

	for (size_t got; file && (got = fread(buffer, 1, sizeof(buffer), file)); *room -= got) {
		if (got > *room)
			return bad_input(error, "it is larger than %d MB", MAIL_MEGABYTES_MAX);
		g_string_append_len(text, buffer, (gssize)got);
	}
	if (!file || ferror(file))
		return bad_input(error, "%s cannot be read: %s", path, g_strerror(errno));
	if (memchr(text->str, '\0', text->len))
		return bad_input(error, "%s is not text; is it compressed, or UTF-16?", path);
	g_string_erase(text, 0, g_str_has_prefix(text->str, BYTE_ORDER_MARK) ? 3 : 0);
	if (!*g_strchug(text->str))
		return true;
	strings__printf(inputs, "%s/input-%u", scratch, inputs->len);
	return g_file_set_contents(inputs->pdata[inputs->len - 1], text->str, -1, error);
}

/* A folder may be a maildir. */
static GPtrArray *list_files(const char *location)
{
	GPtrArray *files = strings__new(NULL);

	if (!strcmp(location, "-") || !g_file_test(location, G_FILE_TEST_IS_DIR))
		strings__add(files, location);
	for_each_string(folder, files->len ? NULL : STRV("", "cur", "new")) {
		g_autofree char *dir = g_build_filename(location, folder, NULL);
		g_auto(GStrv) names = file__list(dir);

		for_each_string(name, names) {
			g_autofree char *path = g_build_filename(dir, name, NULL);

			if (!text__matches_any(STRV(".*", "*~", "*.orig"), name) &&
			    g_file_test(path, G_FILE_TEST_IS_REGULAR))
				strings__add(files, path);
		}
	}
	return files;
}

/* Put each message in a file of its own in @dir. */
static bool split(const char *location, const char *scratch, const char *dir, GError **error)
{
	g_autoptr(GPtrArray) files = list_files(location);
	g_autoptr(GPtrArray) inputs = strings__new(NULL);
	g_autoptr(GPtrArray) args = strings__new(STRV("mailsplit", "-b", "-d8"));
	size_t room = MAIL_MEGABYTES_MAX * (size_t)1000000;
	g_autofree char *count = NULL;

	for_each_string(path, strings__strv(files)) {
		if (!add_input(inputs, path, scratch, &room, error))
			return false;
	}
	strings__printf(args, "-o%s", dir);
	strings__extend(args, strings__strv(inputs));
	if (!inputs->len)
		return bad_input(error, "it is empty");
	count = file__make_dir(dir, error) ? git__ask(scratch, strings__strv(args), error) : NULL;
	return count;
}

/* What goes into a reply's headers is kept only if it has the plainest form. */
static void add_plain(json_t *array, const char *text)
{
	static GRegex *slot;

	if (text && g_str_is_ascii(text) && json_array_size(array) < ADDRESSES_MAX &&
	    text__has(&slot, "^(?!.*=\\?)\\w[\\w.+=$%/~-]{0,300}(?:@[\\w.-]{1,255})?\\z", text))
		json_array_append_new(array, json_string(text));
}

static json_t *read_addresses(GMimeMessage *message, GMimeAddressType first, GMimeAddressType last)
{
	json_t *addresses = json_array();

	for (GMimeAddressType type = first; type <= last; type++) {
		InternetAddressList *list = g_mime_message_get_addresses(message, type);

		for (int i = 0; i < internet_address_list_length(list); i++) {
			InternetAddress *one = internet_address_list_get_address(list, i);
			const char *address = INTERNET_ADDRESS_IS_MAILBOX(one) ?
						      INTERNET_ADDRESS_MAILBOX(one)->addr :
						      "";

			add_plain(addresses, strchr(address, '@') ? address : NULL);
		}
	}
	return addresses;
}

static json_t *read_headers(GMimeMessage *message, const char *subject)
{
	const char *thread = g_mime_object_get_header(GMIME_OBJECT(message), "References") ?:
				     g_mime_object_get_header(GMIME_OBJECT(message), "In-Reply-To");
	GMimeReferences *earlier = thread ? g_mime_references_parse(NULL, thread) : NULL;
	g_autoptr(json_t) id = json_array();
	json_t *references = json_array();

	add_plain(id, g_mime_message_get_message_id(message));
	for (int i = 0; earlier && i < g_mime_references_length(earlier); i++)
		add_plain(references, g_mime_references_get_message_id(earlier, i));
	if (earlier)
		g_mime_references_free(earlier);
	return json_pack("{ss sO? so so so}", "subject", subject, "message_id",
			 json_array_get(id, 0), "references", references, "from",
			 read_addresses(message, GMIME_ADDRESS_TYPE_FROM, GMIME_ADDRESS_TYPE_FROM),
			 "cc",
			 read_addresses(message, GMIME_ADDRESS_TYPE_TO, GMIME_ADDRESS_TYPE_CC));
}

static void add_text(GMimeObject *parent G_GNUC_UNUSED, GMimeObject *part, void *all)
{
	g_autofree char *text =
		GMIME_IS_TEXT_PART(part) ? g_mime_text_part_get_text(GMIME_TEXT_PART(part)) : NULL;

	g_string_append_printf(all, "%s\n", text ?: "");
}

static unsigned int find_number(const char *pattern, const char *text, unsigned int otherwise)
{
	g_autofree char *digits = text__capture(pattern, text);

	return digits ? g_ascii_strtoull(digits, NULL, 10) : otherwise;
}

/* As in "[RFC PATCH perf-tools-next v2 03/12] perf stat: ...". */
static void read_tags(struct letter *letter)
{
	g_autofree char *tags =
		text__capture("(?i)^((?:\\s*(?:fwd?:|\\[[^]]*\\]))*)", letter->subject);

	letter->title = text__one_line(letter->subject + strlen(tags));
	letter->version = find_number("(?i)(?:\\b|PATCH)v(\\d{1,4})(?![.\\w])", tags, 1);
	letter->number = find_number("\\b(\\d{1,6})/\\d{1,6}\\b", tags, 0);
	letter->total = find_number("\\b\\d{1,6}/(\\d{1,6})\\b", tags, 0);
	letter->tagged = letter->total || strcasestr(tags, "PATCH") || strstr(tags, "RFC");
}

static bool has_diff(const char *text)
{
	g_autofree char *line = text__capture("^(diff --git |\\+\\+\\+ \\S)", text);

	return line;
}

static GMimeMessage *parse(const char *path)
{
	GMimeStream *stream = g_mime_stream_fs_open(path, O_RDONLY | O_CLOEXEC, 0, NULL);
	GMimeParser *parser = stream ? g_mime_parser_new_with_stream(stream) : NULL;
	GMimeMessage *message = parser ? g_mime_parser_construct_message(parser, NULL) : NULL;

	g_clear_object(&parser);
	g_clear_object(&stream);
	return message;
}

/* A folder of patches may have other files too, such as quilt's "series". */
static bool add_letter(struct mailbox *mailbox, const char *dir, const char *name, GError **error)
{
	static GRegex *reply;
	g_autofree char *path = g_build_filename(dir, name, NULL);
	g_autoptr(GObject) object = G_OBJECT(parse(path));
	GMimeMessage *message = (GMimeMessage *)object;
	const char *subject = message ? g_mime_message_get_subject(message) : NULL;
	g_autofree char *line = text__one_line(subject ?: "");
	g_autofree char *raw = subject ? NULL : file__read_beneath(dir, name);
	struct letter *letter;
	GString *text;

	if (!subject)
		return !has_diff(raw ?: "") ||
		       bad_input(error, "it has a diff that is in no mail; use git format-patch");
	if (text__has(&reply, "(?i)^(?:\\[[^]]*\\] *)*(?:re|aw|sv|回复|答复) ?[:：]", line))
		return true;
	text = g_string_new(NULL);
	g_mime_message_foreach(message, add_text, text);
	letter = g_new0(struct letter, 1);
	letter->path = g_steal_pointer(&path);
	letter->headers = read_headers(message, line);
	letter->subject = g_steal_pointer(&line);
	letter->text = g_string_free(text, false);
	read_tags(letter);
	g_ptr_array_add(mailbox->letters, letter);
	return true;
}

/* The patches of a numbered series go together, and any other is known by its title. */
static bool is_superseded(const struct mailbox *mailbox, const struct letter *letter)
{
	for_each(const struct letter, other, mailbox->letters) {
		if (other->version > letter->version &&
		    ((other->total && letter->total) || !strcmp(other->title, letter->title)))
			return true;
	}
	return false;
}

/* A list adds its footer to its own copy, so the texts are compared only up to git's signature. */
static bool is_copy(const struct letter *a, const struct letter *b)
{
	const char *id = json__string(a->headers, "message_id");
	const char *end = g_strrstr(a->text, "\n-- \n") ?: strchr(a->text, '\0');

	return (id && !g_strcmp0(id, json__string(b->headers, "message_id")) &&
		!strcmp(a->subject, b->subject)) ||
	       (!strcmp(a->title, b->title) && !strncmp(a->text, b->text, end - a->text));
}

static bool add_patch(struct mailbox *mailbox, const struct letter *letter, GError **error)
{
	for_each(const struct letter, other, mailbox->patches) {
		if (is_copy(other, letter))
			return true;
		if (other->total != letter->total ||
		    (letter->total && other->number == letter->number))
			return bad_input(error, "\"%s\" and \"%s\" are not of one series",
					 other->subject, letter->subject);
	}
	g_ptr_array_add(mailbox->patches, (void *)letter);
	return mailbox->patches->len <= COMMITS_MAX ||
	       bad_input(error, "it has more than %d patches", COMMITS_MAX);
}

static int compare_numbers(const void *a, const void *b)
{
	return (int)(*(struct letter *const *)a)->number -
	       (int)(*(struct letter *const *)b)->number;
}

static bool is_whole(const struct mailbox *mailbox, GError **error)
{
	const struct letter *first = mailbox->patches->len ? mailbox->patches->pdata[0] : NULL;
	const struct letter *like = mailbox->cover ?: first;
	g_autoptr(GPtrArray) missing = strings__new(NULL);
	g_autofree char *list = NULL;

	if (!like)
		return bad_input(error, "it has no patch");
	for (unsigned int number = 1, at = 0; number <= MIN(like->total, COMMITS_MAX + 1);
	     number++) {
		if (at < mailbox->patches->len &&
		    ((const struct letter *)mailbox->patches->pdata[at])->number == number)
			at++;
		else
			strings__printf(missing, "%u/%u", number, like->total);
	}
	list = strings__join(missing, ", ");
	return !missing->len || bad_input(error, "version %u of the series is missing patch %s",
					  like->version, list);
}

static bool choose_patches(struct mailbox *mailbox, GError **error)
{
	for_each(const struct letter, letter, mailbox->letters) {
		if (is_superseded(mailbox, letter))
			say("left out, for a later version: %s", letter->subject);
		else if (letter->total && !letter->number)
			mailbox->cover = letter;
		else if (!letter->total && !has_diff(letter->text) && !letter->tagged)
			say("left out, as it is no patch: %s", letter->subject);
		else if (!add_patch(mailbox, letter, error))
			return false;
	}
	g_ptr_array_sort(mailbox->patches, compare_numbers); /* which is stable */
	return is_whole(mailbox, error);
}

static char *find_base(const struct letter *letter)
{
	return letter ? text__capture("(?i)^base-commit: *([0-9a-f]{7,64})\\s*$", letter->text) :
			NULL;
}

struct mailbox *mailbox__read(const char *location, const char *scratch, GError **error)
{
	g_autoptr(mailbox_t) mailbox = g_new0(struct mailbox, 1);
	g_autofree char *dir = g_build_filename(scratch, "mail", NULL);
	g_auto(GStrv) names = NULL;

	mailbox->letters = g_ptr_array_new_with_free_func(letter__free);
	mailbox->patches = g_ptr_array_new();
	if (!split(location, scratch, dir, error))
		return NULL;
	names = file__list(dir);
	if (g_strv_length(names) > 10 * COMMITS_MAX) {
		g_set_error(error, DM_ERROR, DM_ERROR_INPUT, "it has more than %d messages",
			    10 * COMMITS_MAX);
		return NULL;
	}
	g_mime_init();
	for_each_string(name, names) {
		if (!add_letter(mailbox, dir, name, error))
			return NULL;
	}
	if (!choose_patches(mailbox, error))
		return NULL;
	mailbox->base = find_base(mailbox->cover);
	for_each(const struct letter, letter, mailbox->patches)
		mailbox->base = mailbox->base ?: find_base(letter);
	return g_steal_pointer(&mailbox);
}
