#include "source/letter.h"

#include <gmime/gmime.h>
#include <sys/mman.h>

#include "source/git.h"

#define ADDRESSES_MAX 100

/* As in "03/12", but not in the "5.10/5.15" of a backport. */
#define BEFORE_NUMBER "(?<![\\d./vV])"
#define AFTER_NUMBER "(?![\\d./])"

typedef GMimeMessage mime_message_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mime_message_t, g_object_unref)
typedef GMimeParser mime_parser_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mime_parser_t, g_object_unref)
typedef GMimeStream mime_stream_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mime_stream_t, g_object_unref)

void letter__free(void *data)
{
	struct letter *letter = data;

	json_decref(letter->headers);
	g_bytes_unref(letter->patch);
	g_free(letter->subject);
	g_free(letter->tags);
	g_free(letter->title);
	g_free(letter->id);
	g_free(letter->base);
	g_free(letter->author);
	g_free(letter->log);
	g_free(letter->diff);
	g_free(letter);
}

/* Mail may be in any character set, so this matches bytes. */
static bool has_line(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/* A mailer may have indented the diff, or put it in HTML. */
bool contains_diff(const char *text)
{
	return has_line(
		"(?:^[ \\t]*|\\w\"?/?>)(?:diff --(?:git|cc) |@@ -\\d)|^\\*\\*\\* \\d+,\\d+ \\*|"
		"^--- [^\\n]*\\n\\+\\+\\+ ",
		text);
}

static unsigned int count_files(const char *text)
{
	unsigned int count = g_str_has_prefix(text, "diff --git ");

	for (const char *at = text; (at = strstr(at, "\ndiff --git ")); at++)
		count++;
	return count;
}

/* What goes into a reply's headers is kept only if it has the plainest form. */
static void add_plain(json_t *array, const char *text)
{
	if (text && g_str_is_ascii(text) && json_array_size(array) < ADDRESSES_MAX &&
	    text__has(REGEX("^(?!.*=\\?)\\w[\\w.+=$%/~-]{0,300}(?:@[\\w.-]{1,255})?\\z"), text))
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
	const char *all = g_mime_object_get_header(GMIME_OBJECT(message), "References");
	const char *thread = all ?: g_mime_object_get_header(GMIME_OBJECT(message), "In-Reply-To");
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

static void add_part(GMimeObject *parent G_GNUC_UNUSED, GMimeObject *part, void *all)
{
	GMimeMessage *inner =
		GMIME_IS_MESSAGE_PART(part) ? GMIME_MESSAGE_PART(part)->message : NULL;
	GMimeDataWrapper *content = GMIME_IS_PART(part) ? GMIME_PART(part)->content : NULL;
	g_autoptr(mime_stream_t) stream = g_mime_stream_mem_new();
	const GByteArray *bytes = GMIME_STREAM_MEM(stream)->buffer;

	if (inner && inner->mime_part)
		g_mime_message_foreach(inner, add_part, all);
	if (!content)
		return;
	g_mime_data_wrapper_write_to_stream(content, stream);
	if (bytes->len && !memchr(bytes->data, '\0', bytes->len))
		g_string_append_printf(all, "%.*s\n", (int)bytes->len, bytes->data);
	else if (text__matches_any(STRV("*.patch*", "*.diff*"),
				   g_mime_part_get_filename(GMIME_PART(part)) ?: ""))
		g_string_append(all, "diff --git of a compressed attachment\n");
}

/* git puts it at the end, and the commit's message may cite another. */
static char *find_base(const char *text)
{
	g_autoptr(GRegex) regex =
		g_regex_new("(?im)^base-commit: *([0-9a-f]{7,64})\\s*$", G_REGEX_RAW, 0, NULL);
	char *base = NULL;

	for_each_match(match, regex, text)
		text__set(&base, g_match_info_fetch(match, 1));
	return base;
}

/* Look at every part, since git passes over some. */
static void read_parts(struct letter *letter, GMimeMessage *message)
{
	g_autoptr(GString) text = g_string_new(NULL);

	g_mime_message_foreach(message, add_part, text);
	letter->has_diff = contains_diff(text->str);
	letter->files_seen = count_files(text->str);
	letter->has_diffstat =
		has_line("^ \\S.* \\| +(?:\\d|Bin)|^ \\d+ files? changed", text->str);
	letter->has_shortlog = has_line("^\\S[^\\n]* \\(\\d+\\):\\r?\\n  \\S", text->str);
	letter->has_prerequisites =
		has_line("^prerequisite-(?:patch|message|change)-id: ", text->str);
	letter->base = find_base(text->str);
}

static unsigned int find_number(const char *pattern, const char *text, unsigned int otherwise)
{
	g_autofree char *digits = text__capture(text, "%s", pattern);

	return digits ? g_ascii_strtoull(digits, NULL, 10) : otherwise;
}

/* As in "Re: [list] [RFC PATCH perf-tools-next v2 03/12] perf stat: ...". */
static void read_subject(struct letter *letter)
{
	/* Every language has its own "Re:", so take any short word that comes before a tag. */
	g_autofree char *start = text__capture(
		letter->subject,
		"(?i)\\A((?:\\s*(?:\\[(?![^]]*(?:PATCH|RFC|\\d/\\d))[^]]*\\]|(?:re|fwd?) ?:|"
		"[^\\s:[]{1,12} ?(?::|：)(?=\\s*(?:\\[|re:))))*)");
	g_autofree char *tags =
		text__capture(letter->subject + strlen(start), "\\A((?:\\s*\\[[^]]*\\])*)");

	letter->tags = g_strconcat(start, tags, NULL);
	letter->title = text__one_line(letter->subject + strlen(letter->tags));
	letter->is_reply = has_line("(?i)(?<!fw|fwd)(?::|：)(?![^[]*\\])", start);
	letter->version = find_number("(?i)(?:\\b|PATCH)v(\\d{1,4})(?![.\\w])", letter->tags, 1);
	letter->number = find_number(BEFORE_NUMBER "(\\d{1,6})/\\d{1,6}" AFTER_NUMBER, tags, 0);
	letter->total = find_number(BEFORE_NUMBER "\\d{1,6}/(\\d{1,6})" AFTER_NUMBER, tags, 0);
	letter->numbered = letter->total;
}

static GBytes *without_carriage_returns(GBytes *bytes)
{
	size_t size, kept = 0;
	char *text = g_bytes_unref_to_data(bytes, &size);

	for (size_t i = 0; i < size; i++) {
		if (text[i] != '\r' || i + 1 == size || text[i + 1] != '\n')
			text[kept++] = text[i];
	}
	return g_bytes_new_take(text, kept);
}

/* Keep the lines that say what changes, and so leave out signatures and lists' footers. */
static char *bare_diff(const char *patch)
{
	g_autofree char *from_first = text__capture(patch, "(?s)^((?:diff --git|--- \\S).*)");
	GString *diff = g_string_new(NULL);

	for (char *rest = from_first, *line; (line = strsep(&rest, "\n"));) {
		if ((*line && strchr("+-@ \\", *line) && strcmp(line, "-- ") != 0) ||
		    text__matches_any(STRV("diff --git *", "index *..*", "* mode 1*"), line))
			g_string_append_printf(diff, "%s\n", line);
	}
	return g_string_free(diff, false);
}

/* A carriage return belongs to the file that is patched, unless git's own lines have one too. */
static void take_patch(struct letter *letter, GBytes *patch)
{
	g_autofree char *text = g_strndup(g_bytes_get_data(patch, NULL), g_bytes_get_size(patch));
	g_autofree char *first = text__capture(text, "^((?:diff --git|--- )[^\\n]*)");

	letter->patch = g_bytes_ref(patch);
	if (first && g_str_has_suffix(first, "\r"))
		letter->patch = without_carriage_returns(letter->patch);
	text__set(&text, g_strndup(g_bytes_get_data(letter->patch, NULL),
				   g_bytes_get_size(letter->patch)));
	letter->diff = bare_diff(text);
	letter->files_taken = count_files(text);
	letter->has_diff |= !!first && contains_diff(text);
}

static void take_log(struct letter *letter, const char *info, GBytes *body)
{
	g_autofree char *name = text__capture(info, "^Author: ([^\\n]*)");
	g_autofree char *address = text__capture(info, "^Email: ([^\\n]*)");
	g_autofree char *subject = text__capture(info, "^Subject: ([^\\n]*)");
	g_autofree char *text =
		text__printable(g_bytes_get_data(body, NULL), (gssize)g_bytes_get_size(body));

	letter->author = g_strdup_printf("%s <%s>", name ? g_strdelimit(name, "<>", ' ') : "",
					 address ? g_strdelimit(address, "<>", ' ') : "");
	letter->log = g_strdup_printf("%s\n\n%s\n", subject ?: letter->title, g_strstrip(text));
}

/* git mailinfo does not notice a full disk, so the files that it writes are in memory. */
static bool read_commit(struct letter *letter, GBytes *mail, GError **error)
{
	g_autoptr(FILE) body_file = fdopen(memfd_create("body", MFD_CLOEXEC), "r");
	g_autoptr(FILE) patch_file = fdopen(memfd_create("patch", MFD_CLOEXEC), "r");
	g_autofree char *self = g_file_read_link("/proc/self", error);
	g_autofree char *body_path = NULL;
	g_autofree char *patch_path = NULL;
	g_autofree char *info = NULL;
	g_autoptr(GBytes) body = NULL;
	g_autoptr(GBytes) patch = NULL;
	g_autoptr(GError) problem = NULL;

	if (!self)
		return false;
	if (!body_file || !patch_file)
		return file__error("a file in memory", error);
	body_path = g_strdup_printf("/proc/%s/fd/%d", self, fileno(body_file));
	patch_path = g_strdup_printf("/proc/%s/fd/%d", self, fileno(patch_file));
	info = git__filter("/",
			   STRV("mailinfo", "--encoding=UTF-8", "--scissors", "--quoted-cr=nowarn",
				body_path, patch_path),
			   mail, &problem);
	if (!info && letter->has_diff && !letter->is_reply)
		return bad_input(error, "\"%s\" cannot be read: %s", letter->subject,
				 problem->message);
	body = file__bytes(body_path);
	patch = file__bytes(patch_path);
	if (!body || !patch)
		return file__error("a file in memory", error);
	take_log(letter, info ?: "", body);
	take_patch(letter, patch);
	return true;
}

static GMimeMessage *parse(GBytes *mail)
{
	g_autoptr(mime_stream_t) stream = g_mime_stream_mem_new_with_buffer(
		g_bytes_get_data(mail, NULL), g_bytes_get_size(mail));
	g_autoptr(mime_parser_t) parser = g_mime_parser_new_with_stream(stream);

	return g_mime_parser_construct_message(parser, NULL);
}

/* If the headers end with CRLF, each line's last carriage return came with the mail's transport. */
static GBytes *with_plain_line_ends(const char *text)
{
	GBytes *mail = g_bytes_new(text, strlen(text));
	const char *crlf = strstr(text, "\n\r\n"), *lf = strstr(text, "\n\n");

	return crlf && (!lf || crlf < lf) ? without_carriage_returns(mail) : mail;
}

struct letter *letter__parse(const char *text, GError **error)
{
	struct letter *letter = g_new0(struct letter, 1);
	g_autoptr(GBytes) mail = with_plain_line_ends(text);
	g_autoptr(mime_message_t) message = NULL;
	GDateTime *date;

	g_mime_init();
	message = parse(mail);
	if (!message || !g_mime_message_get_subject(message)) {
		if (message)
			read_parts(letter, message);
		letter->has_diff |= contains_diff(text);
		return letter;
	}
	letter->subject = text__one_line(g_mime_message_get_subject(message));
	letter->headers = read_headers(message, letter->subject);
	letter->id = g_strdup(g_mime_message_get_message_id(message));
	if (!letter->id)
		letter->id = text__capture(text, "\\AFrom (?!0+ )([0-9a-f]{40,64}) ");
	letter->from_b4 = g_str_has_prefix(text, "From git@z ");
	date = g_mime_message_get_date(message);
	letter->date = date ? MAX(g_date_time_to_unix(date), 0) : 0;
	read_subject(letter);
	read_parts(letter, message);
	/* A diff may also be outside every part, as after the last boundary. */
	letter->files_seen = MAX(letter->files_seen, count_files(text));
	letter->has_diff |= letter->files_seen > 0;
	if (read_commit(letter, mail, error))
		return letter;
	letter__free(letter);
	return NULL;
}

bool letter__has_tag(const struct letter *letter, const char *word)
{
	return strcasestr(letter->tags, word);
}

const char *letter__parent(const struct letter *letter)
{
	const json_t *references = json_object_get(letter->headers, "references");

	return json_string_value(json_array_get(references, json_array_size(references) - 1));
}

bool letter__answers(const struct letter *letter, const struct letter *other)
{
	return other->id && !g_strcmp0(letter__parent(letter), other->id);
}
