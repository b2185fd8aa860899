#include "source/mail_files.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* An mbox's "From " line has a time, and a header follows it. */
#define NEXT_MESSAGE "\\n(?:" BYTE_ORDER_MARK ")?(From )[^\\n]*\\d:\\d\\d[^\\n]*\\n\\s*>?[\\w-]+:"

struct reader {
	GPtrArray *letters, *left_out;
	size_t room;
};

static bool read_text(struct reader *reader, const char *path, GString *text, GError **error)
{
	g_autoptr(FILE) file =
		strcmp(path, "-") != 0 ? fopen(path, "re") : fdopen(dup(STDIN_FILENO), "r");
	char buffer[1 << 16];

	for (size_t got; file && (got = fread(buffer, 1, sizeof(buffer), file));
	     reader->room -= got) {
		if (got > reader->room)
			return bad_input(error, "it is larger than %d MB", MAIL_MEGABYTES_MAX);
		g_string_append_len(text, buffer, (gssize)got);
	}
	if (!file || ferror(file))
		return bad_input(error, "%s cannot be read: %s", path, g_strerror(errno));
	if (memchr(text->str, '\0', text->len))
		return bad_input(error, "%s is not text; is it compressed, or UTF-16?", path);
	g_string_erase(text, 0, g_str_has_prefix(text->str, BYTE_ORDER_MARK) ? 3 : 0);
	g_strchug(text->str);
	return true;
}

/* A folder of patches may have other files too, such as notes. */
static bool add_message(struct reader *reader, const char *text, GError **error)
{
	struct letter *letter = interrupted(error) ? NULL : letter__parse(text, error);
	bool has_diff;

	if (!letter)
		return false;
	if (letter->subject) {
		g_ptr_array_add(reader->letters, letter);
		return reader->letters->len <= MESSAGES_MAX ||
		       bad_input(error, "it has more than %d messages", MESSAGES_MAX);
	}
	has_diff = letter->has_diff;
	letter__free(letter);
	return !has_diff ||
	       bad_input(error, "it has a diff that is in no mail; use git format-patch");
}

/* A file that does not begin with a "From " line is one message, whatever it has attached. */
static bool add_file(struct reader *reader, const char *path, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GRegex) regex = g_regex_new(NEXT_MESSAGE, G_REGEX_RAW, 0, NULL);
	int start = 0;

	if (!read_text(reader, path, text, error))
		return false;
	if (!g_str_has_prefix(text->str, "From "))
		return !*text->str || add_message(reader, text->str, error);
	for_each_match(match, regex, text->str) {
		g_autofree char *message = NULL;
		int end;

		g_match_info_fetch_pos(match, 0, &end, NULL);
		message = g_strndup(text->str + start, end + 1 - start);
		if (!add_message(reader, message, error))
			return false;
		g_match_info_fetch_pos(match, 1, &start, NULL);
	}
	return add_message(reader, text->str + start, error);
}

/* For an empty commit, git format-patch writes an empty file, whose name alone has the number. */
static bool add_empty_file(struct reader *reader, const char *name, GError **error)
{
	g_autofree char *number = text__capture(name, "\\A(?:v\\d+-)?(\\d{4})-.*\\.patch\\z");
	g_autofree char *version = text__capture(name, "\\A(v\\d+)-");
	g_autofree char *title = text__one_line(name);
	g_autofree char *text =
		g_strdup_printf("Subject: [PATCH %s] %s\n\n", version ?: "v1", title);
	struct letter *letter;

	if (!number)
		return true;
	if (!add_message(reader, text, error))
		return false;
	letter = reader->letters->pdata[reader->letters->len - 1];
	letter->number = g_ascii_strtoull(number, NULL, 10);
	text__set(&letter->subject, g_steal_pointer(&title));
	return true;
}

/* Those of empty files are part of the numbered series of their version, if there is one. */
static void number_empty_files(const GPtrArray *letters)
{
	for_each(struct letter, empty, letters) {
		if (empty->numbered || !empty->number)
			continue;
		for_each(const struct letter, other, letters) {
			if (other->version == empty->version)
				empty->total = MAX(empty->total, other->total);
		}
		empty->numbered = empty->total;
	}
}

/* The files that a "series" file lists, as quilt writes it. NULL if there is none. */
static GStrv read_quilt_series(const char *dir)
{
	g_autofree char *text = file__read_beneath(dir, "series");
	GStrv names = text && !contains_diff(text) ? text__lines(text) : NULL;

	for (char **name = names; name && *name; name++)
		(*name)[strcspn(*name, " \t")] = '\0';
	return names;
}

static void leave_out(struct reader *reader, const char *path, const char *reason)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *line = text__one_line(name);

	strings__printf(reader->left_out, "%s: %s", line, reason);
}

/* @unlisted is true if the folder has a "series" file, and that does not list @name. */
static bool add_entry(struct reader *reader, const char *dir, const char *name, bool unlisted,
		      GError **error)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	bool is_spare = text__matches_any(STRV(".*", "*~", "*.orig"), name);
	g_auto(GStrv) children = file__list(path);
	g_autofree char *text = is_spare || unlisted ? file__read_beneath(dir, name) : NULL;
	struct stat st;

	if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
		if (children[0])
			leave_out(reader, path, "dm does not read folders in a folder");
	} else if (is_spare) {
		if (text && contains_diff(text))
			leave_out(reader, path, "it is a hidden file or a backup");
	} else if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
		leave_out(reader, path, "it is not a regular file");
	} else if (text && contains_diff(text)) {
		leave_out(reader, path, "the file \"series\" does not list it");
	} else if (!stat(path, &st) && !st.st_size) {
		return add_empty_file(reader, name, error);
	} else {
		return add_file(reader, path, error);
	}
	return true;
}

static bool add_folder(struct reader *reader, const char *dir, GError **error)
{
	g_auto(GStrv) listed = read_quilt_series(dir);
	g_auto(GStrv) names = file__list(dir);

	if (access(dir, R_OK | X_OK))
		return bad_input(error, "%s cannot be read: %s", dir, g_strerror(errno));
	for_each_string(name, listed) {
		g_autofree char *path = file__beneath(dir, name);

		if (!path)
			return bad_input(error, "its file \"series\" lists %s, which is not in it",
					 name);
		if (!add_file(reader, path, error))
			return false;
	}
	for_each_string(name, names) {
		g_autofree char *path = g_build_filename(dir, name, NULL);
		bool is_maildir = (g_strv_contains(STRV("cur", "new"), name) ||
				   g_str_has_suffix(name, ".maildir")) &&
				  !g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
				  g_file_test(path, G_FILE_TEST_IS_DIR);

		if (listed && g_strv_contains(const_strv(listed), name))
			continue;
		if (is_maildir ? !add_folder(reader, path, error) :
				 !add_entry(reader, dir, name, listed, error))
			return false;
	}
	return true;
}

/* "b4 am" writes NAME.cover beside NAME.mbx, .maildir or .patches. NULL for any other path. */
static char *b4_cover_path(const char *location)
{
	g_autofree char *stem =
		text__capture(location, "(?s)\\A(.*)\\.(?:mbx|maildir|patches)/?\\z");

	return stem ? g_strconcat(stem, ".cover", NULL) : NULL;
}

static bool is_folder(const char *location)
{
	return strcmp(location, "-") != 0 && g_file_test(location, G_FILE_TEST_IS_DIR);
}

bool mail_files__include_cover(const char *location)
{
	g_autofree char *cover = b4_cover_path(location);

	return is_folder(location) || (cover && g_file_test(cover, G_FILE_TEST_EXISTS));
}

bool mail_files__read(const char *location, GPtrArray *letters, GPtrArray *left_out, GError **error)
{
	struct reader reader = {
		.letters = letters,
		.left_out = left_out,
		.room = MAIL_MEGABYTES_MAX * (size_t)1000000,
	};
	g_autofree char *cover = b4_cover_path(location);

	if (cover && g_file_test(cover, G_FILE_TEST_IS_REGULAR) && !add_file(&reader, cover, error))
		return false;
	if (is_folder(location) ? !add_folder(&reader, location, error) :
				  !add_file(&reader, location, error))
		return false;
	number_empty_files(letters);
	return letters->len || bad_input(error, "it is empty, or has no mail");
}
