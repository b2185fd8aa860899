/*
 * One step, from start to end. Read it from the bottom: step__run() looks for the step in the cache
 * and retries an error; build_step.c decides what a build may reuse; place.c starts the container
 * or guest, in which the project does its work. A cell that is wholly cached never comes here: see
 * queue_here() in scheduler.c.
 */
#include "run/step.h"

#include "cache/cache.h"
#include "run/result_cache.h"

#define TRIES 2

/* Where the @build is made or restored, and stays until its tests are done. */
static char *output_dir(const struct worker *worker, const struct step *build)
{
	return g_strdup_printf("%s/output-%u", worker->scratch, build->index);
}

static void run_tests(const struct worker *worker, const struct step *step, struct earlier earlier,
		      struct job *job)
{
	g_autoptr(json_t) last_results = last_results__load(worker->cache, job->cell);
	g_autoptr(GBytes) log = NULL;
	struct record *cached;

	job->record->binary = build_step__digest_binary(worker, job->output);
	cached = result_cache__find_partial(worker, step, earlier, job->record->binary, &log);
	place__test(worker, step,
		    &(struct test_job){
			    .job = job,
			    .timeout = worker->plan->test_timeout,
			    .built = earlier.build,
			    .followed = earlier.followed,
			    .cached = cached,
			    .cached_log = log,
			    .last_results = last_results,
		    });
	record__free(cached);
	if (!worker->plan->untrusted)
		last_results__update(worker->cache, job->cell, job->record);
	worker__check_cache(worker, job);
}

static void run_job(const struct worker *worker, const struct step *step, struct earlier earlier,
		    struct job *job)
{
	if (g_mkdir_with_parents(worker->scratch, 0700)) {
		record__set_verdict(job->record, STATUS_ERROR, "%s: %s", worker->scratch,
				    g_strerror(errno));
		job__report_full_disk(job, worker->cache);
		return;
	}
	/* An earlier try, or a dm that was killed, may have left these. */
	file__remove_tree(job->work);
	if (step->kind == STEP_BUILD)
		file__remove_tree(job->output);
	if (!worker__check_cache(worker, job))
		return;
	if (step->kind == STEP_TEST)
		run_tests(worker, step, earlier, job);
	else if (worker->old_build)
		plain_make__run(worker, job);
	else
		build_step__run(worker, job);
}

/* @fault is why the last try ended, or NULL. */
static struct record *run_once(const struct worker *worker, const struct step *step,
			       struct earlier earlier, unsigned int slots, const char *log_path,
			       const char *fault)
{
	g_autofree char *source = cache__source_dir(worker->cache, worker->plan->source.snapshot);
	g_autofree char *output = output_dir(worker, step->cell->build);
	g_autoptr(scratch_dir) work = g_strdup_printf("%s/work-%u", worker->scratch, step->index);
	struct job job = {
		.plan = worker->plan,
		.cell = step->cell,
		.slots = slots,
		.source = source,
		.output = output,
		.work = work,
		.record = record__new(step->index),
	};
	g_autoptr(GError) error = NULL;

	job.log = log__open(log_path, worker->verbose ? step->cell->name : NULL, &error);
	if (fault)
		log__remark(job.log, "tried again, after: %s", fault);
	if (job.log)
		run_job(worker, step, earlier, &job);
	if (!job.log || !log__close(job.log, &error))
		job__set_error(&job, error);
	job.record->kernel = g_strdup(worker->key_base.kernel);
	job.record->host = text__one_line(g_get_host_name());
	return job.record;
}

/* An error is a fault of the machine, which may be temporary. */
static struct record *run_with_retries(const struct worker *worker, const struct step *step,
				       struct earlier earlier, unsigned int slots,
				       const char *log_path)
{
	struct record *record = run_once(worker, step, earlier, slots, log_path, NULL);

	for (int try = 1; try < TRIES && record->status == STATUS_ERROR && !record->timed_out &&
			  !interrupted(NULL);
	     try++) {
		struct record *last = record;

		g_usleep(G_USEC_PER_SEC);
		record = run_once(worker, step, earlier, slots, log_path, last->reason);
		record__free(last);
	}
	return record;
}

/*
 * The verdict of a test step's build may have come from the cache, or from before the run was
 * resumed. Returns why its output cannot be had, or NULL.
 */
static char *ensure_build(const struct worker *worker, const struct step *build,
			  const struct record *built, unsigned int slots)
{
	struct build_state *build_state = &worker->build_state[build->index];
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&build_state->lock);
	g_autofree char *output = output_dir(worker, build);
	g_autofree char *log = g_strconcat(output, ".log", NULL);
	struct record *record;
	char *problem;

	if (!build_state->ready)
		build_state->ready = build_step__restore(worker, build, built, output);
	if (build_state->ready)
		return NULL;
	record = run_with_retries(worker, build, (struct earlier){ 0 }, slots, log);
	build_state->ready = record->status == STATUS_PASS;
	problem = build_state->ready ? NULL : g_strdup(record->reason);
	record__free(record);
	return problem;
}

static struct record *run_step(const struct worker *worker, const struct step *step,
			       struct earlier earlier, unsigned int slots, const char *log_path)
{
	g_autofree char *problem =
		earlier.build ? ensure_build(worker, step->after, earlier.build, slots) : NULL;
	struct record *record;

	if (problem) {
		record = record__new(step->index);
		record__set_verdict(record, STATUS_ERROR,
				    "its build is gone, and could not be made again: %s", problem);
		return record;
	}
	record = run_with_retries(worker, step, earlier, slots, log_path);
	if (!interrupted(NULL))
		result_cache__store(worker, step, earlier, record, log_path);
	if (step->cell->optional && record->status == STATUS_ERROR && !record->guest)
		record->status = STATUS_SKIP; /* only now, so that it is not cached */
	return record;
}

/* A build comes here only if its output is needed, so its result is of no use without that. */
static struct record *find_cached(const struct worker *worker, const struct step *step,
				  struct earlier earlier, const char *log_path)
{
	struct record *record = result_cache__find(worker, step, earlier, log_path);
	g_autofree char *output = output_dir(worker, step);

	if (record && step->kind == STEP_BUILD &&
	    !build_step__restore(worker, step, record, output))
		g_clear_pointer(&record, record__free);
	return record;
}

static void end_step(const struct worker *worker, const struct step *step, enum status status)
{
	const struct step *build = step->cell->build;
	struct build_state *build_state = &worker->build_state[build->index];
	g_autofree char *output = output_dir(worker, build);

	if (step == build) {
		build_state->ready = status == STATUS_PASS;
		cache_gc__trim(&worker->gc);
	}
	if (step == build ? !build_state->due || !build_state->ready :
			    g_atomic_int_dec_and_test(&build_state->due))
		file__remove_tree(output);
}

struct record *step__skip(const struct step *step)
{
	const struct cell *cell = step->cell;
	const char *problem = cell->image->problem ?: cell->problem;
	struct record *record = problem || cell->skip ? record__new(step->index) : NULL;

	if (record)
		record__set_verdict(record, problem ? STATUS_ERROR : STATUS_SKIP, "%s",
				    problem ?: cell->skip);
	return record;
}

struct record *step__run(const struct worker *worker, const struct step *step,
			 struct earlier earlier, unsigned int slots, const char *log_path)
{
	gint64 start = g_get_monotonic_time();
	struct record *record = step__skip(step);

	if (!record) {
		record = find_cached(worker, step, earlier, log_path);
		if (!record)
			record = run_step(worker, step, earlier, slots, log_path);
		record->seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
	}
	record->slots = slots;
	end_step(worker, step, record->status);
	if (interrupted(NULL))
		g_clear_pointer(&record, record__free);
	return record;
}
