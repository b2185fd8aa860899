#include "project/worker.h"

#include "store/cache.h"
#include "util/file.h"
#include "util/interrupt.h"

static void blame_machine(struct job *job, const GError *error)
{
	record__conclude(job->record, STATUS_ERROR, "%s", error->message);
}

static void run_in_container(const struct worker *worker, enum step_kind kind, struct job *job)
{
	const struct project *project = worker->project;
	bool testing = kind == STEP_TEST;
	const struct container container = {
		.image = job->cell->image,
		.network = worker->plan->network && !testing,
		.perf_events = testing || project->build_uses_perf_events,
		.source = job->source,
		.output = job->output,
		.output_read_only = testing,
		.work = job->work,
	};
	g_autoptr(GError) error = NULL;

	job->sandbox =
		sandbox__start(worker->engine, &container, worker->plan->timeout, job->log, &error);
	if (job->sandbox) {
		(testing ? project->test : project->build)(job);
		if (sandbox__stop(g_steal_pointer(&job->sandbox), &error) == SANDBOX_TIMED_OUT)
			record__conclude(job->record, STATUS_FAIL,
					 "the %s step timed out after %u s", step_kind__name(kind),
					 worker->plan->timeout);
	}
	if (error)
		blame_machine(job, error);
	else if (!testing && project->verify && job->record->status == STATUS_PASS &&
		 !interrupted(NULL))
		project->verify(job);
}

static void run_job(const struct worker *worker, const struct step *step, struct job *job)
{
	const struct cell *cell = step->cell;
	g_autofree char *source = cache__source_dir(worker->cache, worker->plan->source.snapshot);
	g_autofree char *dir =
		g_strdup_printf("%s/%u", worker->scratch, (step->after ?: step)->index);
	g_autofree char *output = cache__build_output(dir);
	g_autofree char *work = g_strdup_printf("%s/work-%u", worker->scratch, step->index);
	g_autoptr(GError) error = NULL;

	job->source = source;
	job->output = output;
	job->work = work;
	if (file__make_dir(output, &error) && file__make_dir(work, &error))
		run_in_container(worker, step->kind, job);
	else
		blame_machine(job, error);
	file__remove_tree(work);
	/* Not before its tests are done: another dm could put its own build in the same place. */
	if (step->kind == STEP_TEST || cell->tests == TESTS_NONE ||
	    job->record->status != STATUS_PASS)
		cache__keep_build(worker->cache, dir, worker->plan, cell);
}

struct record *worker__run(const struct worker *worker, const struct step *step,
			   const struct record *before, unsigned int slots, const char *log_path)
{
	const struct cell *cell = step->cell;
	struct record *record = record__new(step->index);
	struct job job = { worker->plan, cell, slots, .built = before, .record = record };
	gint64 start = g_get_monotonic_time();
	g_autoptr(GError) error = NULL;

	record->slots = slots;
	if (cell->image->problem) {
		record__conclude(record, STATUS_ERROR, "%s", cell->image->problem);
		return record;
	}
	if (cell->skip) {
		record__conclude(record, STATUS_SKIP, "%s", cell->skip);
		return record;
	}
	job.log = log__open(log_path, worker->verbose ? cell->name : NULL, &error);
	if (job.log)
		run_job(worker, step, &job);
	if (!job.log || !log__close(job.log, &error))
		blame_machine(&job, error);
	record->seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
	if (interrupted(NULL))
		g_clear_pointer(&record, record__free);
	return record;
}
