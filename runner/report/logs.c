#include "report/logs.h"

#include "report/grid.h"

#define FAULTS_SHOWN 100
#define OUTPUT_BYTES 1500
#define LONG_LOG_LINES 5000 /* a build of perf has some 2,000 */
#define END_LINES 100
#define CARET_LINES 6

char *logs__command(const struct run *run, const struct cell *cell, const struct result *test)
{
	const char *word = "--all";

	if (test)
		word = *test->id ? test->id : test->name;
	return plan__dm_command(run->plan, STRV("log", "--run", run->id, cell->name, word));
}

static size_t count_lines(GBytes *log)
{
	size_t size, count = 0;
	const char *text = g_bytes_get_data(log, &size), *end = text + size;

	for (; (text = memchr(text, '\n', end - text)); text++)
		count++;
	return count;
}

/* Given the command that prints @all_of_it, only the ends of a long log are printed. */
static void print_lines(GBytes *log, const char *all_of_it, FILE *out)
{
	size_t size, total = all_of_it ? count_lines(log) : 0, number = 0;
	const char *text = g_bytes_get_data(log, &size);

	for (size_t at = 0, length; at < size; at += length + 1, number++) {
		const char *end = memchr(text + at, '\n', size - at) ?: text + size;
		bool left_out =
			total > LONG_LOG_LINES && number >= END_LINES && number < total - END_LINES;
		g_autofree char *line = NULL;

		length = end - (text + at);
		if (left_out && number == END_LINES)
			fprintf(out, "=== dm: %zu lines are left out; for all of them: %s ===\n",
				total - END_LINES - END_LINES, all_of_it);
		if (left_out)
			continue;
		line = text__printable(text + at, (gssize)length);
		fprintf(out, "%s\n", line);
	}
}

static void print_log(const struct run *run, const struct step *step, enum log_extent extent,
		      FILE *out)
{
	const struct record *record = run->records[step->index];
	bool whole =
		extent != LOG_UNCACHED || step->kind == STEP_BUILD || !record || !record->cached;
	g_autoptr(GError) error = NULL;
	g_autoptr(GBytes) log = whole ? run__read_log(run, step, &error) : NULL;
	g_autofree char *command = logs__command(run, step->cell, NULL);
	const char *origin = record ? record->origin : NULL;

	if (!log && !record)
		return;
	fprintf(out, "=== %s: %s%s%s ===\n", step->cell->name, step_kind__name(step->kind),
		origin ? ", cached from run " : "", origin ?: "");
	if (!whole)
		fprintf(out, "%s\n", command);
	else if (log)
		print_lines(log, extent == LOG_SHORT ? command : NULL, out);
	else if (!g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		say("%s", error->message);
	if (record && record->reason)
		fprintf(out, "=== %s: %s ===\n", status__label(record->status), record->reason);
}

/* A kernel cell shows the shared build's log only if it has no test log. */
void logs__print(const struct run *run, const struct cell *cell, enum log_extent extent, FILE *out)
{
	const struct record *test = cell->test ? run->records[cell->test->index] : NULL;

	if (!cell->build_cell || !test)
		print_log(run, cell->build, extent, out);
	if (cell->test)
		print_log(run, cell->test, extent, out);
}

static void print_fault(const struct run *run, const struct cell *cell, const struct fault *fault,
			bool with_output, FILE *out)
{
	const struct result *test = fault->result;
	g_autofree char *command = test ? logs__command(run, cell, test) : NULL;
	g_autofree char *output =
		test && with_output ? excerpt__result(run, cell, test, OUTPUT_BYTES) : NULL;
	g_auto(GStrv) lines = text__split(output, "\n");

	fprintf(out, "=== dm: %s: %s ===\n",
		fault->expected ? "xfail" : status__label(fault->status), fault->text);
	for_each_string(line, lines)
		fprintf(out, "    %s\n", line);
	if (command)
		fprintf(out, "=== dm: all of its output: %s ===\n", command);
}

void logs__print_summary(const struct run *run, const struct cell *cell, bool with_output,
			 FILE *out)
{
	struct cell_verdict *verdict = cell_verdict__new(run, cell);
	g_autofree char *tests = tally__describe(&verdict->tests);
	g_autofree char *checks = tally__describe(&verdict->checks);
	unsigned int shown = 0;

	fprintf(out, "=== dm: %s is %s in run %s", cell->name, grid__label(verdict), run->id);
	if (tally__total(&verdict->tests))
		fprintf(out, "; tests: %s", tests);
	if (tally__total(&verdict->checks))
		fprintf(out, "; checks: %s", checks);
	fputs(" ===\n", out);
	for (int expected = false; expected <= true; expected++) {
		for_each(const struct fault, fault, verdict->faults) {
			if (!!fault->expected == expected && shown++ < FAULTS_SHOWN)
				print_fault(run, cell, fault, with_output && !expected, out);
		}
	}
	if (shown > FAULTS_SHOWN)
		fprintf(out, "=== dm: and %u more ===\n", shown - FAULTS_SHOWN);
	cell_verdict__free(verdict);
}

static GBytes *log_or_nothing(const struct run *run, const struct step *step)
{
	return run__read_log(run, step, NULL) ?: g_bytes_new_static("", 0);
}

/* Of @log's bytes from @low to @high, as many as @bytes that end at @end. */
static char *cut(const char *log, size_t low, size_t high, size_t end, size_t bytes)
{
	size_t start = end - MIN(bytes, end - low);
	const char *first = start > low ? memchr(log + start, '\n', end - start) : NULL;
	const char *last = end < high ? memrchr(log + start, '\n', end - start) : NULL;
	g_autofree char *text = NULL;

	if (first != last) {
		start = first ? (size_t)(first - log) + 1 : start;
		end = last ? (size_t)(last - log) + 1 : end;
	}
	text = text__printable(log + start, (gssize)(end - start));
	return g_strconcat(start > low ? "[...]\n" : "", text, end < high ? "[...]\n" : "", NULL);
}

char *excerpt__step(const struct run *run, const struct step *step, size_t bytes)
{
	const struct record *record = run->records[step->index];
	g_autoptr(GBytes) file = log_or_nothing(run, step);
	size_t size;
	const char *log = g_bytes_get_data(file, &size), *cause = NULL;

	if (record && record->causes->len) {
		const struct cause *root = record->causes->pdata[0];

		cause = memmem(log, size, root->text, strlen(root->text));
	}
	return cut(log, 0, size,
		   cause ? MIN(size, MAX(bytes, (size_t)(cause - log) + bytes * 2 / 3)) : size,
		   bytes);
}

char *excerpt__cause(const struct run *run, const struct step *step, const struct cause *cause)
{
	g_autoptr(GBytes) file = log_or_nothing(run, step);
	size_t size;
	const char *log = g_bytes_get_data(file, &size);
	const char *at = memmem(log, size, cause->text, strlen(cause->text));
	g_autofree char *rest = at ? text__printable(at, MIN(log + size - at, OUTPUT_BYTES)) : NULL;
	g_auto(GStrv) lines = g_strsplit(rest ?: "", "\n", CARET_LINES + 1);
	g_autofree char *first = cause__describe(cause);
	GString *text = g_string_new(first);
	size_t kept = text->len;

	for (unsigned int i = 1; at && i < CARET_LINES && lines[i]; i++) {
		if (text__has(REGEX("\\A\\S+: |\\A  [A-Z]{2,} +\\S+\\z"), lines[i]))
			break;
		g_string_append_printf(text, "\n%s", lines[i]);
		if (text__has(REGEX("\\A[\\s|]*~*\\^"), lines[i]))
			kept = text->len;
	}
	return g_string_free(g_string_truncate(text, kept), false);
}

static char *cut_span(GBytes *file, struct span span, size_t bytes, bool keep_end)
{
	size_t size = g_bytes_get_size(file);
	size_t low = MIN((size_t)span.offset, size);
	size_t high = low + MIN((size_t)span.bytes, size - low);

	return cut(g_bytes_get_data(file, NULL), low, high,
		   keep_end ? high : MIN(high, low + bytes), bytes);
}

char *excerpt__result(const struct run *run, const struct cell *cell, const struct result *test,
		      size_t bytes)
{
	g_autoptr(GBytes) file = log_or_nothing(run, cell->test);
	g_autofree char *output =
		cut_span(file, test->tries ? test->output[test->telling_try] : (struct span){ 0 },
			 bytes, true);
	g_autofree char *backtrace = cut_span(file, test->backtrace, bytes, false);

	return g_strconcat(output, backtrace, NULL);
}
