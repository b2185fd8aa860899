#include "cache/words.h"

#include <ctype.h>

/* The word of a file that cannot be split into words. */
#define ANY_WORD "*"

struct words {
	GHashTable *files; /* their ids, which are their handles too */
	GHashTable *by_word; /* a GPtrArray of the files that have it */
};

struct words *words__new(void)
{
	struct words *words = g_new(struct words, 1);

	words->files = string_table__new(NULL);
	words->by_word = string_table__new((GDestroyNotify)g_ptr_array_unref);
	return words;
}

void words__free(struct words *words)
{
	if (!words)
		return;
	g_hash_table_unref(words->by_word);
	g_hash_table_unref(words->files);
	g_free(words);
}

const void *words__find_file(const struct words *words, const char *id)
{
	return g_hash_table_lookup(words->files, id);
}

static void add_word(struct words *words, char *file, const char *word)
{
	GPtrArray *files = g_hash_table_lookup(words->by_word, word);

	if (!files)
		g_hash_table_insert(words->by_word, g_strdup(word),
				    files = g_ptr_array_sized_new(1));
	if (!files->len || files->pdata[files->len - 1] != file)
		g_ptr_array_add(files, file);
}

/*
 * A backslash at the end of a line joins it to the next, even with blanks after it. The result is
 * ASCII. It is NULL if compilers may differ: for a NUL, or the trigraph of a backslash.
 */
static char *join_lines(GBytes *contents)
{
	gsize size;
	const char *bytes = g_bytes_get_data(contents, &size);
	g_autofree char *text = g_strndup(bytes ?: "", size);
	char *end = text;

	if (strlen(text) < size || strstr(text, "?\?/"))
		return NULL;
	for (const char *at = text; *at;) {
		const char *after = *at == '\\' ? at + 1 + strspn(at + 1, " \t\f\v") : "";

		if (*after == '\n' || *after == '\r') {
			at = after + (g_str_has_prefix(after, "\r\n") ? 2 : 1);
		} else {
			*end++ = isascii(*at) ? *at : '@';
			at++;
		}
	}
	*end = '\0';
	return g_steal_pointer(&text);
}

/* A raw string may span lines, and clang takes the rest of some directives as it stands. */
static bool may_hide_comments(const char *text)
{
	return text__has(REGEX("\\b(?:u8|[uUL])?R\"|\\b(?:warning|mark)\\b[^\\n]*/\\*"), text);
}

/* Returns the end of the word at @start. */
static char *take_word(struct words *words, char *file, char *start)
{
	bool upper = true;
	char *end, saved;

	for (end = start; g_ascii_isalnum(*end) || *end == '_'; end++)
		upper &= !g_ascii_islower(*end);
	saved = *end;
	*end = '\0';
	if (upper)
		add_word(words, file, start);
	*end = saved;
	return end;
}

/*
 * Comments have so many single letters that they could spell any name, so they are left out where
 * that is certain. A line begins in code or in a comment. If no quote, "<" or slash comes before
 * the start of a comment on its line, then in both cases all up to the next end of a comment is
 * one.
 */
static void add_text(struct words *words, char *file, char *text)
{
	bool plain_file = !may_hide_comments(text), plain_line = true;

	for (char *at = text; *at;) {
		if (g_ascii_isalnum(*at) || *at == '_') {
			at = take_word(words, file, at);
		} else if (*at == '/' && at[1] == '*' && at[2] != '/' && plain_file && plain_line &&
			   (at == text || at[-1] != '*') && strstr(at + 2, "*/")) {
			at = strstr(at + 2, "*/") + 2;
		} else {
			plain_line = *at == '\n' || (plain_line && !strchr("'\"</", *at));
			at++;
		}
	}
}

const void *words__add_file(struct words *words, const char *id, GBytes *contents)
{
	char *file = g_hash_table_lookup(words->files, id);
	g_autofree char *text = file ? NULL : join_lines(contents);

	if (file)
		return file;
	g_hash_table_add(words->files, file = g_strdup(id));
	if (text)
		add_text(words, file, text);
	else
		add_word(words, file, ANY_WORD);
	return file;
}

bool words__has(const struct words *words, GHashTable *files, const char *word)
{
	const GPtrArray *having = g_hash_table_lookup(words->by_word, word);

	for (unsigned int i = 0; having && i < having->len; i++) {
		if (g_hash_table_contains(files, having->pdata[i]))
			return true;
	}
	return false;
}

/* The compiler's own macros give numbers and their suffixes. Their other words have a "__". */
static bool is_built_in(const char *word)
{
	return g_ascii_isdigit(*word) || !word[strspn(word, "UL")];
}

bool words__may_spell(const struct words *words, GHashTable *files, const char *name)
{
	size_t length = strlen(name);
	g_autofree bool *reached = g_new0(bool, length + 1); /* by the length of a start of it */

	if (!text__has(REGEX("\\A(?!.*__)[A-Z][A-Z0-9_]{0,99}\\z"), name) ||
	    words__has(words, files, ANY_WORD))
		return true;
	reached[0] = true;
	for (size_t from = 0; from < length; from++) {
		for (size_t to = from + 1; reached[from] && to <= length; to++) {
			g_autofree char *piece = g_strndup(name + from, to - from);

			reached[to] |= is_built_in(piece) || words__has(words, files, piece);
		}
	}
	return reached[length];
}
