#include "report/progress.h"

#include "report/grid.h"
#include "report/report.h"

struct progress {
	const struct run *run;
	const struct stage *stage; /* may be NULL */
	unsigned int cells_done;
	gint64 quiet_until;
	bool running[]; /* by step index */
};

static char *minutes_since(gint64 start)
{
	unsigned int spent = (clock__now() - start) / G_USEC_PER_SEC;

	return g_strdup_printf("%u:%02u", spent / 60, spent % 60);
}

static void print_stage(const struct stage *stage)
{
	g_autofree char *time = minutes_since(stage->started);

	fprintf(stderr, "[%u/%u %s] ", stage->number, stage->count, time);
}

void stage__say(const struct stage *stage, const char *format, ...)
{
	g_autofree char *message = text__of_arguments(format);
	g_autofree char *line = text__one_line(message);

	terminal__clear_status();
	print_stage(stage);
	fprintf(stderr, "%s\n", line);
}

struct progress *progress__new(const struct run *run, const struct stage *stage)
{
	struct progress *progress =
		g_malloc0(sizeof(*progress) + run->plan->steps->len * sizeof(bool));

	progress->run = run;
	progress->stage = stage;
	progress->quiet_until = seconds_from_now(QUIET_SECONDS);
	for_each(const struct cell, cell, run->plan->cells) {
		const struct record *build = run->records[cell->build->index];

		progress->cells_done += build && (build->status != STATUS_PASS || !cell->test ||
						  run->records[cell->test->index]);
	}
	return progress;
}

void progress__free(struct progress *progress)
{
	terminal__clear_status();
	g_free(progress);
}

void progress__started(struct progress *progress, const struct step *step)
{
	progress->running[step->index] = true;
}

void progress__finished(struct progress *progress, const struct step *step)
{
	const struct record *record = progress->run->records[step->index];
	bool more = step->kind == STEP_BUILD && step->cell->test && record->status == STATUS_PASS;
	g_autofree char *tests = NULL;
	struct cell_verdict *cell;

	progress->running[step->index] = false;
	progress->quiet_until = seconds_from_now(QUIET_SECONDS);
	progress->cells_done += !more;
	if (record->status != STATUS_PASS && step->kind == STEP_BUILD) /* its kernel cells too */
		progress->cells_done += step->test_steps->len - !!step->cell->test;
	terminal__clear_status();
	if (progress->stage)
		print_stage(progress->stage);
	else
		fprintf(stderr, "[%u/%u] ", progress->cells_done, progress->run->plan->cells->len);
	fprintf(stderr, "%s: %s ", step->cell->name, step_kind__name(step->kind));
	cell = cell_verdict__new(progress->run, step->cell);
	if (more || (step->kind == STEP_TEST && record->status == STATUS_SKIP))
		report__status(stderr, record->status, status__label(record->status), 0);
	else
		report__status(stderr, cell->effect, grid__label(cell), 0);
	tests = tally__describe(&cell->tests);
	if (record->cached)
		fputs(", cached", stderr);
	else
		fprintf(stderr, " in %.1f s%s", record->seconds,
			record->incremental ? ", incremental" : "");
	if (tally__total(&cell->tests))
		fprintf(stderr, " (%s)", tests);
	fputc('\n', stderr);
	for_each(const struct fault, fault, cell->faults) {
		if (progress->run->plan->base && fault->result && !fault->expected)
			fprintf(stderr, "    %s\n", fault->text);
	}
	cell_verdict__free(cell);
}

/* No time left is given, since what a build reuses makes it take a second or many minutes. */
void progress__draw(struct progress *progress)
{
	const struct run *run = progress->run;
	const struct stage *stage = progress->stage;
	unsigned int done = stage ? stage->number : progress->cells_done;
	unsigned int all = stage ? stage->count : run->plan->cells->len;
	g_autofree char *time = minutes_since(stage ? stage->started : run->started);
	g_autofree char *bar = terminal__bar((double)(done - !!stage) / all);
	g_autoptr(GString) names = g_string_new(NULL);
	g_autofree char *line = NULL;

	for_each(const struct step, step, run->plan->steps) {
		if (progress->running[step->index])
			g_string_append_printf(names, "  %s %s", step_kind__name(step->kind),
					       step->cell->name);
	}
	line = g_strdup_printf("%s so far%s", time, names->str);
	terminal__status("%s %u/%u  %s", bar, done, all, line);
	if (!terminal__is_live(stderr) && clock__now() >= progress->quiet_until) {
		say("%s", line);
		progress->quiet_until = seconds_from_now(QUIET_SECONDS);
	}
}
