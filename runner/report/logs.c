#include "report/logs.h"

#include "report/grid.h"
#include "util/file.h"
#include "util/lines.h"
#include "util/text.h"

#define FAULTS_SHOWN 100
#define OUTPUT_BYTES 1500

char *logs__command(const struct run *run, const struct cell *cell, const struct result *test)
{
	const char *word = !test ? NULL : *test->id ? test->id : test->name;

	return plan__dm_command(run->plan, STRV("log", "--run", run->id, cell->name, word));
}

static void print_log(const struct run *run, const struct step *step, bool whole, FILE *out)
{
	const struct record *record = run->records[step->index];
	g_autofree char *path = run__log_path(run, step);
	g_autoptr(FILE) file = fopen(path, "re");
	g_autoptr(lines_t) lines = file ? lines__new(fileno(file)) : NULL;
	g_autofree char *command = logs__command(run, step->cell, NULL);
	const char *line, *origin = record ? record->origin : NULL;

	if (!file && !record)
		return;
	fprintf(out, "=== %s: %s%s%s ===\n", step->cell->name, step_kind__name(step->kind),
		origin ? ", cached from run " : "", origin ?: "");
	if (!whole)
		fprintf(out, "%s\n", command);
	while (whole && lines && lines__next(lines, G_MAXINT64, &line) == LINES_LINE)
		fprintf(out, "%s\n", line);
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

static GMappedFile *map_log(const struct run *run, const struct step *step)
{
	g_autofree char *path = run__log_path(run, step);

	return g_mapped_file_new(path, false, NULL);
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
	g_autoptr(GMappedFile) file = map_log(run, step);
	size_t size = file ? g_mapped_file_get_length(file) : 0;
	const char *log = size ? g_mapped_file_get_contents(file) : "", *cause = NULL;

	if (record && record->causes->len) {
		const struct cause *root = record->causes->pdata[0];

		cause = memmem(log, size, root->text, strlen(root->text));
	}
	return cut(log, 0, size,
		   cause ? MIN(size, MAX(bytes, (size_t)(cause - log) + bytes * 2 / 3)) : size,
		   bytes);
}

static char *cut_span(GMappedFile *file, struct span span, size_t bytes, bool keep_end)
{
	size_t size = file ? g_mapped_file_get_length(file) : 0;
	size_t low = MIN((size_t)span.offset, size),
	       high = low + MIN((size_t)span.bytes, size - low);

	return cut(size ? g_mapped_file_get_contents(file) : "", low, high,
		   keep_end ? high : MIN(high, low + bytes), bytes);
}

char *excerpt__result(const struct run *run, const struct cell *cell, const struct result *test,
		      size_t bytes)
{
	g_autoptr(GMappedFile) file = map_log(run, cell->test);
	g_autofree char *output =
		cut_span(file, test->tries ? test->output[test->telling_try] : (struct span){ 0 },
			 bytes, true);
	g_autofree char *backtrace = cut_span(file, test->backtrace, bytes, false);

	return g_strconcat(output, backtrace, NULL);
}
