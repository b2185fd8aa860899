#include "coverage/c_source.h"

struct line {
	bool has_code;
	const struct c_branch *branch;
};

bool c_source__is_named(const char *path)
{
	return text__matches_any(STRV("*.[chs]", "*.cpp", "*.cc"), path);
}

static void branch__free(void *branch)
{
	g_free(((struct c_branch *)branch)->condition);
	g_free(branch);
}

void c_source__free(struct c_source *source)
{
	if (!source)
		return;
	g_array_unref(source->lines);
	g_ptr_array_unref(source->branches);
	g_free(source);
}

/* Replace each comment by spaces, but keep its newlines. */
static void blank_comments(char *text)
{
	char quote = 0;

	for (char *at = text; *at; at++) {
		char *end = at;

		if (quote && *at == '\\' && at[1])
			at++;
		else if (quote)
			quote = *at == quote || *at == '\n' ? (char)0 : quote;
		else if (*at == '"' || *at == '\'')
			quote = *at;
		else if (at[0] == '/' && at[1] == '/')
			end = strchrnul(at, '\n');
		else if (at[0] == '/' && at[1] == '*')
			end = (end = strstr(at + 2, "*/")) ? end + 2 : strchr(at, '\0');
		for (char *blank = at; blank < end; blank++)
			*blank = *blank == '\n' ? '\n' : ' ';
	}
}

static struct c_branch *open_branch(struct c_source *source, const struct c_branch *parent,
				    const char *condition, bool negated)
{
	struct c_branch *branch = g_new(struct c_branch, 1);

	*branch = (struct c_branch){
		.first = source->lines->len + 2,
		.last = G_MAXUINT,
		.parent = parent,
		.condition = text__one_line(condition),
		.negated = negated,
	};
	g_ptr_array_add(source->branches, branch);
	return branch;
}

/* Read the next line, @text, which is in the branch @open. Returns the branch of the line after. */
static struct c_branch *read_line(struct c_source *source, struct c_branch *open, const char *text)
{
	bool closes = open && text__has(REGEX("^\\s*#\\s*(?:el|endif)"), text);
	bool negated = text__has(REGEX("ifndef|!\\s*(?:defined|[A-Z_]{2})"), text);
	struct line line = { .has_code = text[strspn(text, " \t\r\f\v")],
			     .branch = closes ? open->parent : open };
	struct c_branch *next = (struct c_branch *)line.branch;

	if (text__has(REGEX("^\\s*#\\s*(?:el)?if"), text))
		next = open_branch(source, line.branch, text, negated);
	else if (closes && strstr(text, "else"))
		next = open_branch(source, line.branch, open->condition, !open->negated);
	if (closes)
		open->last = source->lines->len;
	g_array_append_val(source->lines, line);
	return next;
}

struct c_source *c_source__new(const char *text)
{
	g_autofree char *bare = g_utf8_make_valid(text, -1);
	struct c_source *source = g_new(struct c_source, 1);
	struct c_branch *open = NULL;
	g_auto(GStrv) lines = NULL;

	source->lines = g_array_new(false, false, sizeof(struct line));
	source->branches = g_ptr_array_new_with_free_func(branch__free);
	blank_comments(bare);
	if (text__has(REGEX("^\\s*#\\s*ifndef\\s+(\\w+)\\s*#\\s*define\\s+\\1\\b"), bare))
		*strchr(bare, '#') = ' '; /* so that it is no directive */
	lines = g_strsplit_set(bare, "\n", -1);
	for_each_string(line, lines)
		open = read_line(source, open, line);
	return source;
}

static struct line line_at(const struct c_source *source, unsigned int line)
{
	return line && line <= source->lines->len ?
		       g_array_index(source->lines, struct line, line - 1) :
		       (struct line){ 0 };
}

bool c_source__has_code(const struct c_source *source, unsigned int line)
{
	return line_at(source, line).has_code;
}

const struct c_branch *c_source__branch(const struct c_source *source, unsigned int line)
{
	return line_at(source, line).branch;
}
