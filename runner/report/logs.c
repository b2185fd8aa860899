#include "report/logs.h"

#include "util/file.h"
#include "util/lines.h"

static void print_log(const struct run *run, const struct step *step, bool whole, FILE *out)
{
	const struct record *record = run->records[step->index];
	g_autofree char *path = run__log_path(run, step);
	g_autoptr(FILE) file = fopen(path, "re");
	g_autoptr(lines_t) lines = file ? lines__new(fileno(file)) : NULL;
	const char *line, *origin = record ? record->origin : NULL;

	if (!file && !record)
		return;
	fprintf(out, "=== %s: %s%s%s ===\n", step->cell->name, step_kind__name(step->kind),
		origin ? ", cached from run " : "", origin ?: "");
	if (!whole)
		fprintf(out, "dm log --run %s %s\n", run->id, step->cell->name);
	while (whole && lines && lines__next(lines, G_MAXINT64, &line) == LINES_LINE)
		fprintf(out, "%s\n", line);
	if (record && record->reason)
		fprintf(out, "=== %s: %s ===\n", status__label(record->status), record->reason);
}

/* A kernel cell shows its host's build only where that is all there is to show. */
void logs__print(const struct run *run, const struct cell *cell, bool brief, FILE *out)
{
	const struct record *test = cell->test ? run->records[cell->test->index] : NULL;

	if (!cell->host || !test)
		print_log(run, cell->build, true, out);
	if (cell->test)
		print_log(run, cell->test, !(brief && test && test->cached), out);
}
