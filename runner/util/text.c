#include "util/text.h"

#include <fnmatch.h>

#define ONE_LINE_MAX 1000

const GRegex *text__regex(GRegex **slot, const char *pattern)
{
	if (g_once_init_enter(slot)) {
		GRegex *regex = g_regex_new(pattern, G_REGEX_OPTIMIZE, 0, NULL);

		/* GLib may leave the JIT to the first match, for which threads must not race. */
		g_regex_match(regex, "", 0, NULL);
		g_once_init_leave(slot, regex);
	}
	return *slot;
}

bool text__has(const GRegex *regex, const char *text)
{
	return g_regex_match(regex, text, 0, NULL);
}

GMatchInfo *text__match(const GRegex *regex, const char *text)
{
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) ? g_steal_pointer(&match) : NULL;
}

GStrv text__groups(const GRegex *regex, const char *text)
{
	g_autoptr(GMatchInfo) match = text__match(regex, text);

	return match ? g_match_info_fetch_all(match) : NULL;
}

void text__set(char **slot, char *value)
{
	g_free(*slot);
	*slot = value;
}

static bool is_plain_ascii(const char *text)
{
	while (g_ascii_isprint(*text) || *text == '\t' || *text == '\n')
		text++;
	return !*text;
}

char *text__replaced(const char *text, const GRegex *regex, const char *with)
{
	return g_regex_replace_literal(regex, text, -1, 0, with, 0, NULL) ?: g_strdup(text);
}

void text__replace(char **text, const GRegex *regex, const char *with)
{
	text__set(text, text__replaced(*text, regex, with));
}

char *text__printable(const char *bytes, gssize len)
{
	static const char controls[] = "\\e\\[[0-?]*[ -/]*[@-~]" /* colours, cursor moves */
				       "|\\e\\][^\\a\\e\\n]*(?:\\a|\\e\\\\)" /* links, titles */
				       "|\\e\\(B"
				       "|[^\\P{Cc}\\t\\n]"
				       "|[\\x{fffe}\\x{ffff}" /* which XML forbids */
				       "\\x{feff}\\x{202a}-\\x{202e}\\x{2066}-\\x{2069}]";
	char *text = g_utf8_make_valid(bytes, len);

	if (is_plain_ascii(text))
		return text;
	text__replace(&text, REGEX("\\r\\n?"), "\n");
	/* Mail programs leave hard spaces. */
	text__replace(&text, REGEX("[\\x{a0}\\x{2028}\\x{2029}\\x{202f}]"), " ");
	text__replace(&text, REGEX(controls), "");
	return text;
}

char *text__one_line(const char *bytes)
{
	g_autofree char *line = g_strstrip(g_strdelimit(text__printable(bytes, -1), "\t\n", ' '));

	if (g_utf8_strlen(line, -1) <= ONE_LINE_MAX)
		return g_steal_pointer(&line);
	*g_utf8_offset_to_pointer(line, ONE_LINE_MAX) = '\0';
	return g_strconcat(line, "...", NULL);
}

const char *text__skip(const GRegex *regex, const char *text)
{
	g_autoptr(GMatchInfo) match = text__match(regex, text);
	int end = 0;

	if (match)
		g_match_info_fetch_pos(match, 0, NULL, &end);
	return text + end;
}

size_t text__indent(const char *line)
{
	return strspn(line, " \t");
}

GStrv text__split(const char *text, const char *separators)
{
	g_auto(GStrv) parts = g_strsplit_set(text ?: "", separators, -1);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();

	for (char **part = parts; *part; part++) {
		if (*g_strstrip(*part))
			g_strv_builder_add(words, *part);
	}
	return g_strv_builder_end(words);
}

GStrv text__lines(const char *text)
{
	g_autofree char *printable = text__printable(text ?: "", -1);
	g_auto(GStrv) all = text__split(printable, "\n");
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();

	for_each_string(line, all) {
		if (line[0] != '#')
			g_strv_builder_add(lines, line);
	}
	return g_strv_builder_end(lines);
}

char *text__command(const char *const *argv)
{
	static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_";
	GString *line = g_string_new(NULL);

	for_each_string(word, argv) {
		bool bare = *word && !word[strspn(word, plain)];
		g_autofree char *quoted = bare ? g_strdup(word) : g_shell_quote(word);

		g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
	}
	return g_string_free(line, false);
}

bool text__matches(const char *glob, const char *text)
{
	return !g_ascii_strcasecmp(glob, text) || !fnmatch(glob, text, FNM_CASEFOLD);
}

bool text__matches_any(const char *const *globs, const char *text)
{
	for_each_string(glob, globs) {
		if (text__matches(glob, text))
			return true;
	}
	return false;
}

char *text__capture(const char *text, const char *format, ...)
{
	g_autofree char *pattern = text__of_arguments(format);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = text__match(regex, text ?: "");

	return match ? g_match_info_fetch(match, 1) : NULL;
}

char *text__count(unsigned int count, const char *noun)
{
	return g_strdup_printf("%u %s%s", count, noun, count == 1 ? "" : "s");
}

char *text__list(const char *const *items)
{
	GString *list = g_string_new(NULL);

	for (const char *const *item = items; *item; item++) {
		if (item != items)
			g_string_append(list, item[1] ? ", " : " and ");
		g_string_append(list, *item);
	}
	return g_string_free(list, false);
}

bool size__parse(const char *subject, const char *text, guint64 *bytes, GError **error)
{
	static const char units[] = "kmgt";
	g_autofree char *size = text__one_line(text);
	g_auto(GStrv) parts =
		text__groups(REGEX("(?i)^(\\d{1,15}(?:\\.\\d+)?) *([kmgt]?)(i?)b?$"), size);
	double value = parts ? g_ascii_strtod(parts[1], NULL) : 0;

	if (!parts)
		return bad_input(error, "%s: \"%s\" is no size, such as 500M or 80G", subject,
				 size);
	for (const char *unit = units;
	     *parts[2] && unit <= strchr(units, g_ascii_tolower(*parts[2])); unit++)
		value *= *parts[3] ? 1024 : 1000;
	*bytes = (guint64)MIN(value, (double)G_MAXINT64);
	return true;
}

void text__wrap(FILE *out, const char *lead, const char *format, ...)
{
	const int indent = (int)g_utf8_strlen(lead, -1);
	g_autofree char *text = text__of_arguments(format);
	g_auto(GStrv) words = text__split(text, " ");
	int column = indent;

	fputs(lead, out);
	for_each_string(word, words) {
		int length = (int)g_utf8_strlen(word, -1);

		if (column > indent && column + 1 + length > TEXT_WIDTH)
			column = fprintf(out, "\n%*s", indent, "") - 1;
		else if (column > indent)
			column += fprintf(out, " ");
		fputs(word, out);
		column += length;
	}
	fputc('\n', out);
}

void say(const char *format, ...)
{
	g_autofree char *message = text__of_arguments(format);
	g_autofree char *line = text__one_line(message);

	fprintf(stderr, "dm: %s\n", line);
}
