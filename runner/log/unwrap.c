#include "log/unwrap.h"

#include "log/diagnostic.h"
#include "log/prefix.h"

/* A prefix that is learned from one line also applies to this many lines before it. */
#define WINDOW_LINES 128
#define NEIGHBOURS 3 /* on each side */
/* Mailers wrap somewhere between these columns. */
#define WRAP_MIN 70
#define WRAP_MAX 80
/* A longer line within this distance shows that nothing was wrapped. */
#define WRAP_EVIDENCE_LINES 12

struct held_line {
	char *text;
	bool is_known; /* some tool's line starts after its prefix */
	bool is_of_build; /* that tool is part of a build, and not a test suite */
	size_t prefix; /* its length, if the line is known */
};

struct unwrap {
	GRegex *line_start;
	struct prefixes *prefixes;
	line_consumer *consume;
	void *data;
	struct held_line window[WINDOW_LINES];
	guint64 fed, searched, passed; /* how many lines have come to each stage */
	guint64 unwrapped_until; /* lines before this one are near a long one */
};

struct unwrap *unwrap__new(const char *row_starts, line_consumer *consume, void *data)
{
	struct unwrap *unwrap = g_new0(struct unwrap, 1);
	/* The match begins where the tool's output does, and has a group if that is a build's. */
	g_autofree char *pattern =
		g_strdup_printf("^(?:.{0,200}?[\\s\\]|>;])??\\K(?=\\S)(?:(%s)|%s)",
				diagnostic__line_starts, row_starts);

	unwrap->line_start = g_regex_new(pattern, G_REGEX_OPTIMIZE, 0, NULL);
	unwrap->prefixes = prefixes__new();
	unwrap->consume = consume;
	unwrap->data = data;
	return unwrap;
}

void unwrap__free(struct unwrap *unwrap)
{
	if (!unwrap)
		return;
	for (size_t i = 0; i < WINDOW_LINES; i++)
		g_free(unwrap->window[i].text);
	g_regex_unref(unwrap->line_start);
	prefixes__free(unwrap->prefixes);
	g_free(unwrap);
}

static struct held_line *line_at(struct unwrap *unwrap, guint64 number)
{
	return &unwrap->window[number % WINDOW_LINES];
}

/* If a tool's output can be seen to start in the next line, learn the prefix before it. */
static void find_prefix(struct unwrap *unwrap)
{
	guint64 number = unwrap->searched++;
	struct held_line *line = line_at(unwrap, number);
	const char *neighbours[2 * NEIGHBOURS + 1] = { 0 };
	g_autoptr(GMatchInfo) match = NULL;
	size_t count = 0;
	int start;

	if (!g_regex_match(unwrap->line_start, line->text, 0, &match))
		return;
	g_match_info_fetch_pos(match, 0, &start, NULL);
	for (guint64 i = number - MIN(number, NEIGHBOURS); i <= number + NEIGHBOURS; i++) {
		if (i != number && i < unwrap->fed)
			neighbours[count++] = line_at(unwrap, i)->text;
	}
	line->prefix = prefixes__learn(unwrap->prefixes, line->text, start, neighbours);
	line->is_known = line->prefix + text__indent(line->text + line->prefix) == (size_t)start;
	line->is_of_build = line->is_known && g_match_info_get_match_count(match) > 1;
}

static const char *without_prefix(struct unwrap *unwrap, guint64 number)
{
	const struct held_line *line = line_at(unwrap, number);

	if (number >= unwrap->fed)
		return "";
	return line->text +
	       (line->is_known ? line->prefix : prefixes__length(unwrap->prefixes, line->text));
}

/* Replies add quote marks to lines that were wrapped before. */
static const char *skip_quotes(const char *text)
{
	return text + strspn(text, "> ");
}

/* Would a mailer have wrapped @text, if it wrapped anything? */
static bool is_long(const char *text)
{
	text = skip_quotes(text);
	return strlen(text) > WRAP_MAX && g_utf8_strlen(text, -1) > WRAP_MAX && strchr(text, ' ');
}

static bool is_near_long_line(struct unwrap *unwrap, guint64 number)
{
	for (guint64 i = number; i < MIN(unwrap->fed, number + WRAP_EVIDENCE_LINES); i++) {
		if (is_long(line_at(unwrap, i)->text))
			return true;
	}
	return number < unwrap->unwrapped_until;
}

/* Was the line before @number too full for the first word of @next? */
static bool would_not_fit(struct unwrap *unwrap, guint64 number, const char *next)
{
	const char *last = line_at(unwrap, number - 1)->text;
	size_t word = strcspn(next, " ");

	return strlen(last) + 1 + word > WRAP_MIN &&
	       g_utf8_strlen(last, -1) + 1 + g_utf8_strlen(next, (gssize)word) > WRAP_MIN &&
	       !is_long(last) &&
	       (g_str_has_suffix(last, " ") || !is_near_long_line(unwrap, number));
}

/* A wrapper marks each line that was printed, and a mailer only quotes the rest of one. */
static bool has_wrapper_prefix(struct unwrap *unwrap, guint64 number, const char *own)
{
	return skip_quotes(line_at(unwrap, number)->text) < own;
}

/* Is line @number, which is @own without its prefix, the rest of the build's @message? */
static bool continues_message(struct unwrap *unwrap, guint64 number, const char *message,
			      const char *own)
{
	/* These stop in the middle of a fixed phrase. */
	static const char unfinished[] =
		"^\\s*(?:\\S+: )?(?:\\S+|line \\d*)[\\d)]:(?: fatal| internal(?: compiler)?)?$|"
		": (?:\\w+ )*error:$|"
		"\\*\\*\\*(?: \\[[^]]*| \\[.*\\](?: Error)?)?$|: No(?: such(?: file(?: or)?)?)?$|"
		": undefined(?: reference(?: to)?| symbol:)?$";
	static const char finished[] =
		"(?:[].;。]|^(?!.*rror: ).*:|\\] \\S+(?: \\d+)?|: No such file or directory|"
		"not found|exit status|in this function\\)|undefined reference to \\S+|"
		"directory [`'‘].*)$|^\\s*[A-Z]+  ";
	/* These begin a program's message, a sentence or a command, or are source code. */
	static const char new_line[] = "^(?!\\d+:)[\\w./+-]+ ?: |^(?!No |Stop\\.)[A-Z][a-z]+[ ,]|"
				       "^[$#+] |^\\S+ -[A-Za-z]|[;{}]$|^[-=*`]{3}";
	const char *next = own + text__indent(own);
	struct cause *cause = NULL;
	enum line_kind kind;

	if (g_str_has_prefix(next, "[-W") || g_str_has_prefix(next, "No such file") ||
	    text__has(REGEX(unfinished), message))
		return true;
	if (text__indent(own) > text__indent(message) || !would_not_fit(unwrap, number, next) ||
	    text__has(REGEX(finished), message) ||
	    (text__has(REGEX(new_line), next) && !strstr(next, ": No such")) ||
	    text__has(REGEX("^[ ~]*\\^[ ~]*$"), without_prefix(unwrap, number + 1)))
		return false;
	/* A compiler's message has no full stop, but "compilation terminated." has one. */
	if (text__has(REGEX("(?:\\.|。)$"), next) &&
	    text__has(REGEX("^\\s*\\S+(?::\\d+:\\d+|cc|cc1|cc1plus) ?[:：]"), message))
		return false;
	kind = diagnostic__read(next, &cause);
	cause__free(cause);
	return kind == LINE_OTHER || kind == LINE_MISSING_TOOL;
}

/* With format=flowed, a mailer leaves a space at the end of each line that it wraps. */
static bool is_flowed(struct unwrap *unwrap, guint64 number, const char *next)
{
	const char *last = line_at(unwrap, number - 1)->text;

	return g_str_has_suffix(last, " ") && !g_str_has_suffix(last, "  ") &&
	       would_not_fit(unwrap, number, next);
}

/* A row of a table is wrapped before its last column, or at a remark in brackets. */
static bool continues_row(struct unwrap *unwrap, guint64 number, const char *row, const char *next)
{
	const char *bracket = strrchr(row, '(');

	return (*next == '(' || (bracket && !strchr(bracket, ')'))) &&
	       g_str_has_suffix(next, ")") && would_not_fit(unwrap, number, next);
}

/* Add the next line to @joined, which began as @first, if a mailer broke it off from there. */
static bool join_next(struct unwrap *unwrap, const struct held_line *first, GString *joined)
{
	guint64 number = unwrap->passed;
	const char *own, *next;
	bool is_column;

	if (number >= unwrap->searched || line_at(unwrap, number)->is_known || !joined->len ||
	    joined->len > LINE_MAX_BYTES)
		return false;
	own = without_prefix(unwrap, number);
	next = own + text__indent(own);
	if (!*next || has_wrapper_prefix(unwrap, number, own))
		return false;
	is_column = *next == ':' && (!next[1] || next[1] == ' ');
	if (!is_column && !(next <= own + 1 && is_flowed(unwrap, number, next)) &&
	    !(first->is_of_build ? continues_message(unwrap, number, joined->str, own) :
				   continues_row(unwrap, number, joined->str, next)))
		return false;
	g_string_append(g_string_append(joined, is_column ? "  " : " "), next);
	unwrap->passed++;
	return true;
}

static void pass_on(struct unwrap *unwrap)
{
	const struct held_line *first = line_at(unwrap, unwrap->passed);
	g_autoptr(GString) joined = g_string_new(without_prefix(unwrap, unwrap->passed++));

	if (is_long(first->text))
		unwrap->unwrapped_until = unwrap->passed + WRAP_EVIDENCE_LINES;
	do
		g_string_truncate(joined, strlen(g_strchomp(joined->str)));
	while (join_next(unwrap, first, joined));
	unwrap->consume(unwrap->data, joined->str);
}

void unwrap__feed(void *data, const char *line)
{
	struct unwrap *unwrap = data;
	struct held_line *slot = line_at(unwrap, unwrap->fed);

	if (unwrap->fed - unwrap->passed == WINDOW_LINES)
		pass_on(unwrap);
	g_free(slot->text);
	*slot = (struct held_line){ .text = g_strdup(line) };
	if (++unwrap->fed > unwrap->searched + NEIGHBOURS)
		find_prefix(unwrap);
}

void unwrap__finish(struct unwrap *unwrap)
{
	while (unwrap->searched < unwrap->fed)
		find_prefix(unwrap);
	while (unwrap->passed < unwrap->fed)
		pass_on(unwrap);
}
