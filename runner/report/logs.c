#include "report/logs.h"

#include "report/grid.h"
#include "util/text.h"

#define FAULTS_SHOWN 100
#define OUTPUT_BYTES 1500

char *logs__command(const struct run *run, const struct cell *cell, const struct result *test)
{
	const char *word = !test ? NULL : *test->id ? test->id : test->name;

	return plan__dm_command(run->plan, STRV("log", "--run", run->id, cell->name, word));
}

static void print_lines(GBytes *log, FILE *out)
{
	size_t size;
	const char *text = g_bytes_get_data(log, &size);

	for (size_t at = 0, length; at < size; at += length + 1) {
		const char *end = memchr(text + at, '\n', size - at) ?: text + size;
		g_autofree char *line = NULL;

		length = end - (text + at);
		line = text__printable(text + at, (gssize)length);
		fprintf(out, "%s\n", line);
	}
}

static void print_log(const struct run *run, const struct step *step, bool whole, FILE *out)
{
	const struct record *record = run->records[step->index];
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
		print_lines(log, out);
	else if (!g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		say("%s", error->message);
	if (record && record->reason)
		fprintf(out, "=== %s: %s ===\n", status__label(record->status), record->reason);
}

/* A kernel cell shows the shared build's log only if it has no test log. */
void logs__print(const struct run *run, const struct cell *cell, bool brief, FILE *out)
{
	const struct record *test = cell->test ? run->records[cell->test->index] : NULL;

	if (!cell->build_cell || !test)
		print_log(run, cell->build, true, out);
	if (cell->test)
		print_log(run, cell->test, !(brief && test && test->cached), out);
}

static void print_fault(const struct run *run, const struct cell *cell, const struct fault *fault,
			bool with_output, FILE *out)
{
	const struct result *test = fault->result;
	g_autofree char *command = test ? logs__command(run, cell, test) : NULL;
	g_autofree char *output =
		test && with_output ? excerpt__result(run, cell, test, OUTPUT_BYTES) : NULL;
	g_auto(GStrv) lines = text__split(output ?: "", "\n");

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

static char *cut_span(GBytes *file, struct span span, size_t bytes, bool keep_end)
{
	size_t size = g_bytes_get_size(file);
	size_t low = MIN((size_t)span.offset, size),
	       high = low + MIN((size_t)span.bytes, size - low);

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
