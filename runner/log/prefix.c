#include "log/prefix.h"

#define SHAPES_MAX 8

struct shape {
	char *example; /* with no space at either end */
	bool needs_space; /* a space follows it */
	bool any_words; /* its numbers and marks identify it, so its words may differ */
};

struct prefixes {
	GPtrArray *shapes; /* in the order in which they were last seen */
};

static void shape__free(void *data)
{
	struct shape *shape = data;

	g_free(shape->example);
	g_free(shape);
}

typedef struct shape shape_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(shape_t, shape__free)

struct prefixes *prefixes__new(void)
{
	struct prefixes *prefixes = g_new(struct prefixes, 1);

	prefixes->shapes = g_ptr_array_new_with_free_func(shape__free);
	return prefixes;
}

void prefixes__free(struct prefixes *prefixes)
{
	if (!prefixes)
		return;
	g_ptr_array_unref(prefixes->shapes);
	g_free(prefixes);
}

static size_t number_length(const char *text)
{
	return strspn(text, G_CSET_DIGITS);
}

/* A word begins with a letter, and may go on with digits. */
static size_t word_length(const char *text)
{
	const char *end = text;

	while (g_unichar_isalpha(g_utf8_get_char(end)) || (end > text && g_ascii_isdigit(*end)))
		end = g_utf8_next_char(end);
	return end - text;
}

static struct shape *shape__new(const char *line, size_t length)
{
	struct shape *shape = g_new(struct shape, 1);
	unsigned int numbers = 0, marks = 0;

	shape->example = g_strstrip(g_strndup(line, length));
	shape->needs_space = g_ascii_isspace(line[length - 1]);
	for (const char *at = shape->example; *at;) {
		size_t token = number_length(at) ?: word_length(at);

		numbers += g_ascii_isdigit(*at);
		marks += !token && *at != ' ';
		at = token ? at + token : g_utf8_next_char(at);
	}
	shape->any_words = numbers >= 2 || (numbers && marks >= 3) ||
			   text__has(REGEX("^[> ]*\\[.*\\]$"), shape->example);
	return shape;
}

/* The length of @shape at the start of @line, or 0. Numbers and padding may differ. */
static size_t shape__match(const struct shape *shape, const char *line)
{
	const char *at = line;

	for (const char *want = shape->example; *want; want += text__indent(want)) {
		size_t wanted = number_length(want) ?: word_length(want), found;

		at += text__indent(at);
		if (g_ascii_isdigit(*want)) {
			found = number_length(at);
		} else if (wanted) {
			found = word_length(at);
			if (!shape->any_words &&
			    (found != wanted || strncmp(at, want, wanted) != 0))
				return 0;
		} else {
			wanted = g_utf8_next_char(want) - want;
			found = strncmp(at, want, wanted) != 0 ? 0 : wanted;
		}
		if (!found)
			return 0;
		want += wanted;
		at += found;
	}
	return !shape->needs_space || !*at || g_ascii_isspace(*at) ? at - line : 0;
}

static size_t longest_match(const struct prefixes *prefixes, const char *line)
{
	size_t longest = 0;

	for_each(const struct shape, shape, prefixes->shapes) {
		size_t length = shape__match(shape, line);

		longest = MAX(longest, length);
	}
	return longest;
}

/* No tool begins a line with a quote mark or a clock, so those need no example. */
size_t prefixes__length(const struct prefixes *prefixes, const char *line)
{
	static const char evident[] =
		"^(?:(?: *>>?|(?:^| )[|#]| *\\[ *[\\d.:]+s?\\]|"
		" *\\[?(?:\\d{4}-\\d\\d-\\d\\d[T ])?\\d\\d:\\d\\d:[\\d.]+Z?\\]?)(?= |$))++";
	size_t length = longest_match(prefixes, line);

	if (length || g_ascii_isalpha(line[text__indent(line)]))
		return length;
	return text__skip(REGEX(evident), line) - line;
}

/*
 * Is @example the start of a tool's own line, and not a prefix? It may be an open quote or bracket,
 * quoted source, the "from" of gcc's list of includes, half of a path with a space in it, or a
 * remark of dm's that quotes an error.
 */
static bool is_part_of_line(const char *example)
{
	return text__has(
		REGEX("^[^\"]*\"[^\"]*$|\\([^)]*$|\\[[^]]*$|^\\d+ \\|.*\\w|\\bfrom$|^=== \\w+:|"
		      "(?:^|\\s)(?:[.~]*/|[A-Z]:\\\\)[^\\s:]*\\w(?: \\w+)?$"),
		example);
}

/*
 * Is @text a prefix, though only the line of @output has it? Marks, tags and numbers may single out
 * one line, as ">>" and "[error]" do. Words count only before an error that is beyond doubt.
 */
static bool is_lone_prefix(const char *text, const char *output)
{
	return text__has(REGEX("^(?:\\[[^]]*\\]|[^\\pL[])*+$"), text) ||
	       (strchr(">|:", text[strlen(text) - 1]) &&
		text__has(REGEX("^\\S+:\\d+:\\d+: (?:fatal )?error: "), output));
}

static bool is_on_any(const struct shape *shape, const char *const *lines)
{
	for_each_string(line, lines) {
		if (shape__match(shape, line))
			return true;
	}
	return false;
}

size_t prefixes__learn(struct prefixes *prefixes, const char *line, size_t start,
		       const char *const *neighbours)
{
	g_autoptr(shape_t) shape = NULL;
	size_t length = start, known;

	while (length && g_ascii_isspace(line[length - 1]))
		length--;
	if (!length)
		return 0;
	for (unsigned int i = prefixes->shapes->len; i--;) {
		if (shape__match(prefixes->shapes->pdata[i], line) == length) {
			g_ptr_array_add(prefixes->shapes,
					g_ptr_array_steal_index(prefixes->shapes, i));
			return length;
		}
	}
	shape = shape__new(line, start);
	known = prefixes__length(prefixes, line);
	if (known < length) {
		g_autofree char *rest = g_strstrip(g_strndup(line + known, length - known));

		if (is_part_of_line(rest))
			return known;
		if (!is_on_any(shape, neighbours)) {
			bool is_prefix =
				is_lone_prefix(rest, line + start) || (!known && shape->any_words);

			return is_prefix ? length : known;
		}
	}
	if (prefixes->shapes->len == SHAPES_MAX)
		g_ptr_array_remove_index(prefixes->shapes, 0);
	g_ptr_array_add(prefixes->shapes, g_steal_pointer(&shape));
	return length;
}
