/* What the author of a patch needs in order to see a regression, and to repeat it without dm. */
#include "gate/reply.h"

#include "report/logs.h"

#define QUOTED_LINES 12
#define OUTPUT_BYTES (1 << 20)
#define ADD_TO_PATH "export PATH=$" BY_HAND_OUTPUT ":$PATH"

/* The lines of the test or check @wanted in @cell, or none. */
static GStrv read_output(const struct cell_summary *cell, const struct result_summary *wanted)
{
	g_autoptr(run_t) run = cell ? run__read(cell->run->dir, NULL) : NULL;
	const struct cell *planned = run ? plan__cell(run->plan, cell->cell) : NULL;
	const struct record *record =
		planned && planned->test ? run->records[planned->test->index] : NULL;
	const struct result *found = NULL;
	g_autofree char *text = NULL;

	for (unsigned int i = 0; record && i < record->results->len; i++) {
		const struct result *result = record->results->pdata[i];
		g_autofree char *key = result__key(result);

		if (g_str_has_prefix(wanted->key, key) && strchr(" ", wanted->key[strlen(key)]) &&
		    (!found || result->failures > found->failures))
			found = result;
	}
	text = found ? excerpt__result(run, planned, found, OUTPUT_BYTES) : NULL;
	return text__split(text, "\n");
}

/* @line without the numbers, temporary names and spacing that differ from try to try. */
static char *shape_of(const char *line)
{
	return text__replaced(
		line, REGEX("/tmp/[^\\s'\"]*|\\b[[:xdigit:]x]*\\d[[:xdigit:]x]*\\b|[\\d\\s]+"), "");
}

static bool speaks_of_failure(const char *line)
{
	return text__has(REGEX("(?i)fail|error|assert|expected|cannot|unable|fault|^\\s*#\\d"),
			 line);
}

/* Is @line blank, or one that perf or dm puts around a test's output? */
static bool is_frame(const char *line)
{
	return text__has(
		REGEX("\\A(?:\\W*\\z|-+ (?:start|end)\\b|test child |=== |\\+ .*perf test |"
		      "\\s*\\d+(?:\\. ?\\d+)?: .*:(?: Ok| Skip.*| FAILED!| Running.*)?\\s*\\z)"),
		line);
}

/* Leave QUOTED_LINES of @lines: the first that speak of a failure, and then the last. */
static void shorten(GPtrArray *lines)
{
	for (unsigned int i = 0; i < lines->len && lines->len > QUOTED_LINES;) {
		if (speaks_of_failure(lines->pdata[i]))
			i++;
		else
			g_ptr_array_remove_index(lines, i);
	}
	g_ptr_array_set_size(lines, (int)MIN(lines->len, QUOTED_LINES));
}

/*
 * A test prints much that looks like an error even when it passes, and its last word may be only an
 * effect. What it did not print on the base is what tells why, and the line before that often
 * names the step.
 */
static void quote_test(GPtrArray *quote, const struct regression *regression,
		       const struct gate *gate)
{
	const struct result_summary *seen =
		cell_summary__find(regression->seen_in, regression->result->key);
	const char *reason = seen ? seen->reason : "";
	const char *heading = NULL;
	bool is_quote = false;
	g_auto(GStrv) bad = read_output(regression->seen_in, regression->result);
	g_auto(GStrv) good =
		read_output(summary__cell(gate->base, regression->cell->name), regression->result);
	g_autoptr(GHashTable) known = string_table__new(NULL);

	for_each_string(line, good)
		g_hash_table_add(known, shape_of(line));
	for_each_string(line, bad) {
		if (is_frame(line))
			continue;
		if (!g_hash_table_add(known, shape_of(line))) {
			heading = speaks_of_failure(line) ? NULL : line;
			continue;
		}
		if (heading)
			g_ptr_array_add(quote, text__one_line(heading));
		g_ptr_array_add(quote, text__one_line(line));
		heading = NULL;
	}
	shorten(quote);
	/* dm's own words, as for a crash or a rate of failure, are in no line. */
	for_each_string(line, bad)
		is_quote |= strstr(line, reason) != NULL;
	if (quote->len && !is_quote)
		strings__printf(quote, "[%s]", reason);
}

static void quote_build(GPtrArray *quote, const struct regression *regression)
{
	const struct cell_summary *cell = regression->seen_in;
	g_autoptr(run_t) run = run__read(cell->run->dir, NULL);
	const struct step *build = run ? plan__cell(run->plan, cell->cell)->build : NULL;
	const struct record *record = build ? run->records[build->index] : NULL;

	for (unsigned int i = 0; record && !quote->len && i < record->causes->len; i++) {
		g_autofree char *text = cause__describe(record->causes->pdata[i]);
		g_autofree char *excerpt =
			!strcmp(text, regression->result->name) ?
				excerpt__cause(run, build, record->causes->pdata[i]) :
				NULL;
		g_auto(GStrv) lines = g_strsplit_set(excerpt ?: "", "\n", -1);

		strings__extend(quote, const_strv(lines));
	}
}

GPtrArray *regression__quote(const struct regression *regression, const struct gate *gate)
{
	const struct result_summary *result = regression->seen_in ? regression->result : NULL;
	GPtrArray *quote;

	if (regression->difference)
		return difference__lines(regression->difference);
	quote = strings__new(NULL);
	if (result && result->kind == RESULT_CAUSE)
		quote_build(quote, regression);
	else if (result && result->kind >= RESULT_TEST)
		quote_test(quote, regression, gate);
	return quote;
}

static char *find_make(const struct run *run, const char *name)
{
	const struct cell *cell = run ? plan__cell(run->plan, name) : NULL;
	const struct record *build = cell ? run->records[cell->build->index] : NULL;

	return build ? g_strdup(build->by_hand) : NULL;
}

/* The tip may have been built with other options than the first bad commit, such as WERROR=0. */
char *regression__reproducer(const struct regression *regression, const struct gate *gate)
{
	const struct result_summary *result = regression->result;
	const char *test = gate->gate_run->planner.worker.project->test_by_hand;
	const char *cell = regression->cell->name;
	g_autoptr(run_t) seen =
		regression->seen_in ? run__read(regression->seen_in->run->dir, NULL) : NULL;
	g_autofree char *make = find_make(seen, cell) ?: find_make(gate->gate_run->run, cell);
	g_autofree char *name = NULL;

	if (!make)
		return NULL;
	if (regression->plain_make == DEPTH_CLEAN)
		return g_strconcat(make, " clean", NULL);
	if (result && result->kind == RESULT_TEST) {
		name = text__command(STRV(result_summary__own_name(result)));
		return g_strconcat(make, "\n", test, " ", name, NULL);
	}
	if (result && (result->kind == RESULT_TEST_STEP || result->kind == RESULT_SANITIZER))
		return g_strconcat(make, "\n", test, NULL);
	if (result && result->kind == RESULT_CHECK)
		return g_strconcat(make, "\n" ADD_TO_PATH, NULL);
	if (regression->difference)
		return g_strconcat(make, "\n" ADD_TO_PATH "\n", regression->difference->command,
				   NULL);
	return g_steal_pointer(&make);
}
