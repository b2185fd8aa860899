/*
 * A row is "ID: NAME : VERDICT". But the verdict may come on a later line, after noise or the
 * test's own output, alone or after the name or "SUITE subtest N"; or in a second row with the
 * same id. A row with no verdict that subtests follow is only their heading.
 *
 * A test may itself run "perf test". Such rows look like those that follow an output which was cut
 * short, so they are read, and then taken back when the output that holds them turns out to end.
 */
#include "profiler/testlog.h"

#define TEXT_BYTES_MAX (8 << 20)
#define ID "^\\s*(\\d{1,4}(?:\\. ?\\d{1,3})?): +"
#define WORDS "Ok|FAILED!?|Skip|Disabled"
#define VERDICT "(" WORDS ")(?: \\((.*)\\))?"
#define RUNNING "Running \\(\\d+ (?:active|remaining)\\)"

/* In "12: 1: Name : Ok", the first number is a wrapper's. */
const char testlog__line_starts[] =
	"-{3,4} (?:start|end)\\b|\\d{1,4}(?:\\. ?\\d{1,3})?: +(?![\\d. ]+: )\\S.{0,200}?"
	"(?:  :(?: |$)|: (?:" WORDS "|Running)(?: \\(|$))";

struct testlog {
	GPtrArray *tests;
	GHashTable *open; /* id: the test, for those that have no verdict yet */
	GHashTable *headings; /* id: a suite's name */
	struct result *current; /* the open test that a lone verdict is for */
	size_t bytes; /* of the names and reasons that it holds */
	bool full;
	bool begun; /* there has been more than what only looks like a row */
	bool in_output; /* after "--- start ---", with no "---- end ----" or row since */
	unsigned int depth; /* how many outputs have started, and not ended */
	struct result *outer; /* the test whose output the outermost is; NULL if no row has said */
	unsigned int before_output; /* how many tests there were when that started */
};

struct testlog *testlog__new(void)
{
	struct testlog *reader = g_new0(struct testlog, 1);

	reader->tests = g_ptr_array_new_with_free_func(result__free);
	reader->open = g_hash_table_new(g_str_hash, g_str_equal);
	reader->headings = string_table__new(g_free);
	return reader;
}

void testlog__free(struct testlog *reader)
{
	if (!reader)
		return;
	g_ptr_array_unref(reader->tests);
	g_hash_table_unref(reader->open);
	g_hash_table_unref(reader->headings);
	g_free(reader);
}

bool testlog__has_begun(const struct testlog *reader)
{
	return reader->begun;
}

bool testlog__is_nested(const struct testlog *reader)
{
	return reader->depth && reader->outer;
}

bool testlog__is_full(const struct testlog *reader)
{
	return reader->full;
}

/* The name of the suite that the subtest @id is in. Its heading is then no test. */
static const char *enter_suite(struct testlog *reader, const char *id)
{
	g_autofree char *suite_id = g_strndup(id, strcspn(id, "."));
	struct result *heading = g_hash_table_lookup(reader->open, suite_id);

	if (heading) {
		g_hash_table_insert(reader->headings, g_strdup(suite_id), g_strdup(heading->name));
		g_hash_table_remove(reader->open, suite_id);
		reader->outer = reader->outer == heading ? NULL : reader->outer;
		for (unsigned int i = reader->tests->len; i--;) {
			if (reader->tests->pdata[i] == heading) {
				g_ptr_array_remove_index(reader->tests, i);
				reader->before_output -= i < reader->before_output;
				break;
			}
		}
	}
	return g_hash_table_lookup(reader->headings, suite_id) ?: "";
}

static void open_test(struct testlog *reader, const char *id, const char *name)
{
	const char *suite = strchr(id, '.') ? enter_suite(reader, id) : name;

	reader->current = g_hash_table_lookup(reader->open, id);
	if (reader->current)
		return;
	reader->full |= reader->tests->len == TESTS_MAX || reader->bytes > TEXT_BYTES_MAX;
	if (reader->full)
		return;
	reader->current = result__new_test(id, suite, name);
	reader->bytes += strlen(reader->current->suite) + strlen(reader->current->name);
	result__set_verdict(reader->current, STATUS_FAIL, NO_RESULT);
	g_ptr_array_add(reader->tests, reader->current);
	g_hash_table_insert(reader->open, reader->current->id, reader->current);
}

/* If @text matches @regex, which has VERDICT in it, that is the current test's. */
static const struct result *close_test(struct testlog *reader, const GRegex *regex,
				       const char *text)
{
	g_auto(GStrv) groups = reader->current ? text__groups(regex, text) : NULL;
	enum status status = STATUS_SKIP;

	if (!groups)
		return NULL;
	if (groups[1][0] == 'O')
		status = STATUS_PASS;
	else if (groups[1][0] == 'F')
		status = STATUS_FAIL;
	result__set_verdict(reader->current, status, groups[2] && *groups[2] ? groups[2] : NULL);
	if (groups[1][0] == 'D')
		result__set_verdict(reader->current, status, "disabled");
	reader->bytes += strlen(reader->current->reason ?: "");
	g_hash_table_remove(reader->open, reader->current->id);
	reader->outer = reader->outer == reader->current ? NULL : reader->outer;
	reader->begun = true;
	return g_steal_pointer(&reader->current);
}

/* "10. 2" and "10:2" are "10.2". */
static char *tidy_id(const char *id)
{
	g_auto(GStrv) parts = text__split(id, ".: ");

	return g_strjoinv(".", parts);
}

/* Returns the id, the name and the rest. Names hold colons, so padding is the surest sign. */
static GStrv split_row(const char *line, bool *padded)
{
	static const char wide_row[] = ID "(\\S(?:[^ ]| [^ ])*+) {2,}+:\\s*(.*)";
	static const char tight_row[] =
		ID "(\\S.*?) ?: *((?:\\(omitted\\) )?(?:" WORDS ")(?: \\(.*\\))?|" RUNNING "|)$";
	GStrv groups = text__groups(REGEX(wide_row), line);

	*padded = groups;
	return groups ?: text__groups(REGEX(tight_row), line);
}

/*
 * A test that crashes never closes its output, so real rows can appear inside one. But a test can
 * print anything, so accept only the row that is due next, or a padded row with a verdict.
 */
static bool is_real_row(const struct testlog *reader, const char *id, const char *name,
			const char *rest, bool padded)
{
	const struct result *awaited = g_hash_table_lookup(reader->open, id);
	bool has_verdict = text__matches_any(STRV("Ok", "FAILED*", "Skip*"), rest);

	if (!reader->in_output)
		return padded || *rest || !g_ascii_isdigit(*name);
	return (awaited && has_verdict) ||
	       (padded && (has_verdict || (!*rest && !g_ascii_isdigit(*name)))) ||
	       (has_verdict && !reader->current);
}

static void start_output(struct testlog *reader)
{
	if (!reader->depth++) {
		reader->outer = reader->current;
		reader->before_output = reader->tests->len;
	}
	reader->in_output = true;
	reader->begun = true;
}

/* The outermost output has ended, so the rows since its start were only a part of it. */
static void drop_nested(struct testlog *reader)
{
	while (reader->tests->len > reader->before_output) {
		const struct result *test = reader->tests->pdata[reader->tests->len - 1];

		if (g_hash_table_lookup(reader->open, test->id) == test)
			g_hash_table_remove(reader->open, test->id);
		g_ptr_array_remove_index(reader->tests, reader->tests->len - 1);
	}
	reader->current = g_steal_pointer(&reader->outer);
	reader->depth = 0;
}

/*
 * Does this row reuse the number of the enclosing test, although it belongs to a nested "perf
 * test"?
 */
static bool reuses_outer_number(const struct testlog *reader, const char *id, const char *name)
{
	const struct result *outer = reader->depth ? reader->outer : NULL;
	const char *rest = outer && g_str_has_prefix(id, outer->id) ? id + strlen(outer->id) : "x";

	/* A narrow terminal cuts names. */
	return *rest == '.' || (!*rest && !g_str_has_prefix(outer->name, name) &&
				!g_str_has_prefix(name, outer->name));
}

static const struct result *read_line(struct testlog *reader, const char *line)
{
	bool padded;
	g_auto(GStrv) row = split_row(line, &padded);
	g_autofree char *id = row ? tidy_id(row[1]) : NULL;
	const char *rest = row && row[3] ? row[3] : "";

	if (row && reuses_outer_number(reader, id, row[2]))
		return NULL;
	if (!row || !is_real_row(reader, id, row[2], rest, padded)) {
		if (reader->in_output)
			return NULL;
		return close_test(reader, REGEX("(?:^|[:)] )\\s*" VERDICT "$"), line);
	}
	reader->in_output = false;
	reader->begun |= padded;
	if (testlog__is_nested(reader) && !strcmp(id, reader->outer->id))
		drop_nested(reader);
	open_test(reader, id, row[2]);
	return close_test(reader, REGEX("(?:^|\\W)" VERDICT "$"), rest);
}

const struct result *testlog__feed(struct testlog *reader, const char *line)
{
	g_autofree char *own = g_strchomp(g_strdup(line));

	if (strstr(own, "--- start ---")) {
		start_output(reader);
		return NULL;
	}
	if (text__has(REGEX("---- end|--- end ---|---- unexpected signal"), own)) {
		/*
		 * perf may print a signal after the end marker, so an end marker alone does not
		 * drop the nested rows.
		 */
		if (reader->depth == 1 && !strstr(own, "unexpected signal"))
			drop_nested(reader);
		else if (reader->depth && (reader->in_output || !strstr(own, "unexpected signal")))
			reader->depth--;
		reader->in_output = testlog__is_nested(reader);
		return NULL;
	}
	return read_line(reader, own);
}

GPtrArray *testlog__finish(struct testlog *reader)
{
	return g_ptr_array_ref(reader->tests);
}

GPtrArray *testlog__read_list(const char *text)
{
	g_autoptr(testlog_t) reader = testlog__new();
	g_auto(GStrv) lines = text__split(text, "\n");

	for_each_string(line, lines) {
		g_auto(GStrv) groups = text__groups(REGEX("^(\\d+(?:[.:] ?\\d+)?): +(.+)"), line);
		g_autofree char *id = groups ? tidy_id(groups[1]) : NULL;

		/* A perf that takes "list" for a test's name has no list. */
		if (id &&
		    text__matches_any(STRV("*: Ok", "*: FAILED*", "*: Skip", "*: Skip (*"), line))
			return g_ptr_array_new();
		if (id)
			open_test(reader, id, groups[2]);
	}
	return testlog__finish(reader);
}
