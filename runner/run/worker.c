/*
 * One step, from start to end. Read it from the bottom: worker__run() looks for a test step in the
 * cache and retries an error; build_step.c starts a build from earlier ones; place.c
 * starts the container or guest, in which the project does its work. A cell that is wholly cached
 * never comes here: see queue_here() in scheduler.c.
 */
#include "run/worker.h"

#include <errno.h>
#include <unistd.h>

#include "cache/build_store.h"
#include "cache/cache.h"
#include "cache/trace.h"
#include "coverage/map.h"
#include "run/build_step.h"
#include "run/place.h"
#include "run/plain_make.h"
#include "run/result_cache.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/listing.h"
#include "util/text.h"

#define TRIES 2

/* A build, as this worker has it. */
struct build_state {
	GMutex lock;
	int due; /* how many of its test steps have yet to end */
};

void worker__measure(struct worker *worker)
{
	key_base__measure(&worker->key_base, worker->engine,
			  STRV(TRACER_SOURCES, "images/kernels", worker->project->shipped,
			       worker->project->known));
	worker->key_base.builds_run_tests = worker->project->build_uses_perf_events;
	worker->gc.cache = worker->cache;
	worker->gc.since = g_get_real_time();
}

/* NULL if the source or the run's folder is gone. */
static char *stamp_cache(const struct worker *worker)
{
	g_autofree char *source = cache__source_dir(worker->cache, worker->plan->source.snapshot);
	g_auto(build_info_t) info = { 0 };

	if (!g_file_test(source, G_FILE_TEST_IS_DIR) || !build_info__read(&info, worker->scratch))
		return NULL;
	return listing__stamp(source);
}

/* If the cache has changed since the run began, make the job an error and return false. */
static bool cache_is_intact(const struct worker *worker, struct job *job)
{
	g_autofree char *stamp = stamp_cache(worker);

	if (stamp && !g_strcmp0(stamp, worker->stamp))
		return true;
	record__set_error(job->record, "the cache was removed or changed during the run");
	return false;
}

void worker__start(struct worker *worker, const struct run *run)
{
	const struct plan *plan = run->plan;
	g_autofree char *source = cache__source_dir(worker->cache, plan->source.snapshot);
	g_autofree char *where = g_canonicalize_filename(run->dir, NULL);
	g_autofree char *name = digest__of(STRV(where));

	worker->plan = plan;
	worker->run_id = run->id;
	worker->scratch = g_build_filename(worker->cache, CACHE_UNFINISHED, name, NULL);
	worker->build_state = g_new0(struct build_state, plan->steps->len);
	/* This file keeps gc from removing the snapshot. If it is missing, each step is an error.
	 */
	g_mkdir_with_parents(worker->scratch, 0700);
	build_info__write(&(struct build_info){ .image_id = "", .snapshot = plan->source.snapshot },
			  worker->scratch);
	worker->stamp = stamp_cache(worker);
	worker->sound_snapshots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (!plan->untrusted)
		cache__touch(source);
	for_each(const struct cell, cell, plan->cells) {
		g_autofree char *kept = build_store__dir(worker->cache, cell->name);

		cache__touch(kept);
		worker->build_state[cell->build->index].due +=
			cell->test && !run->records[cell->test->index];
	}
}

void worker__stop(struct worker *worker, bool resumable)
{
	for_each(const struct step, step, worker->plan->steps) {
		g_autofree char *untested = build_step__dir(worker, step);

		if (!resumable && g_file_test(untested, G_FILE_TEST_IS_DIR))
			build_step__keep(worker, step->cell, untested);
	}
	if (!resumable)
		file__remove_tree(worker->scratch);
	g_clear_pointer(&worker->scratch, g_free);
	g_clear_pointer(&worker->build_state, g_free);
	g_clear_pointer(&worker->stamp, g_free);
	g_clear_pointer(&worker->sound_snapshots, g_hash_table_unref);
}

char *worker__map_path(const struct worker *worker, const struct plan *plan,
		       const struct cell *cell, const char *cache)
{
	g_autofree char *key =
		key__step(&worker->key_base, plan, cell->test, plan->source.sha256, NULL);

	return coverage_map__path(cache, key);
}

/* Counters change how tests behave, so their results give way to one check that has the map's size.
 */
static void keep_map(const struct worker *worker, struct job *job)
{
	const struct plan *plan = worker->plan;
	const char *cache = plan->untrusted ? worker->throwaway : worker->cache;
	g_autofree char *path = cache ? worker__map_path(worker, plan, job->cell, cache) : NULL;
	g_autofree char *dir = path ? g_path_get_dirname(path) : NULL;
	g_autoptr(GError) error = NULL;
	g_autoptr(json_t) map = job->record->status == STATUS_PASS ?
					coverage_map__read(job->output, job->work, job->record,
							   plan->changed_lines, &error) :
					NULL;
	g_autofree char *size = map ? coverage_map__describe(map) : NULL;
	struct result *check;

	g_ptr_array_set_size(job->record->results, 0);
	if (map && (!path || (file__make_dir(dir, &error) && json__save(map, path, &error)))) {
		check = result__new_check(COVERAGE_VARIANT);
		result__set_verdict(check, STATUS_PASS, size);
		g_ptr_array_add(job->record->results, check);
	}
	if (error)
		job__set_error(job, error);
}

static void run_tests(const struct worker *worker, const struct step *step, struct job *job)
{
	g_autoptr(json_t) last_results = last_results__load(worker->cache, job->cell);
	g_autoptr(GBytes) log = NULL;
	struct record *cached_tests;

	job->record->binary = build_step__digest_binary(worker, job->output);
	cached_tests = result_cache__find_partial(worker, step,
						  (struct earlier){ job->built, job->followed },
						  job->record->binary, &log);
	job->cached_tests = cached_tests;
	job->cached_log = log;
	job->last_results = last_results;
	place__run(worker, step, job);
	record__free(cached_tests);
	if (job->cell->coverage)
		keep_map(worker, job);
	else if (!worker->plan->untrusted)
		last_results__update(worker->cache, job->cell, job->record);
}

static void run_job(const struct worker *worker, const struct step *step, struct job *job)
{
	g_autofree char *source = cache__source_dir(worker->cache, worker->plan->source.snapshot);
	g_autofree char *dir = build_step__dir(worker, step->cell->build);
	g_autofree char *output = g_build_filename(dir, BUILD_OUTPUT, NULL);
	g_autoptr(scratch_dir) work = g_strdup_printf("%s/work-%u", worker->scratch, step->index);

	job->source = source;
	job->output = output;
	job->work = work;
	file__remove_tree(work); /* a killed dm's */
	if (g_mkdir_with_parents(worker->scratch, 0700)) {
		record__set_verdict(job->record, STATUS_ERROR, "%s: %s", worker->scratch,
				    g_strerror(errno));
	} else if (cache_is_intact(worker, job)) {
		if (step->kind == STEP_BUILD && worker->old_build)
			plain_make__run(worker, job, dir);
		else if (step->kind == STEP_BUILD)
			build_step__run(worker, job, dir);
		else
			run_tests(worker, step, job);
		cache_is_intact(worker, job);
	}
	job__report_full_disk(job, worker->scratch);
	/* A build that the machine has disturbed may lack anything, so nothing is built on it. */
	if (step->kind == STEP_BUILD && job->record->status == STATUS_ERROR)
		build_step__invalidate(dir);
}

/* @fault is why the last try ended, or NULL. */
static struct record *run_once(const struct worker *worker, const struct step *step,
			       struct earlier earlier, unsigned int slots, const char *log_path,
			       const char *fault)
{
	struct job job = {
		.plan = worker->plan,
		.cell = step->cell,
		.slots = slots,
		.test_timeout = worker->plan->test_timeout,
		.built = earlier.build,
		.followed = earlier.followed,
		.record = record__new(step->index),
	};
	g_autofree char *remark =
		g_strdup_printf("=== dm: tried again, after: %s ===", fault ?: "");
	g_autoptr(GError) error = NULL;

	job.log = log__open(log_path, worker->verbose ? step->cell->name : NULL, &error);
	if (fault)
		log__line(job.log, remark);
	if (job.log)
		run_job(worker, step, &job);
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

/* In a resumed run, the build that a test step needs may be gone. Returns an error, or NULL. */
static char *ensure_build(const struct worker *worker, const struct step *build, unsigned int slots)
{
	struct build_state *build_state = &worker->build_state[build->index];
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&build_state->lock);
	g_autofree char *dir = build_step__dir(worker, build);
	g_autofree char *log = g_strconcat(dir, ".log", NULL);
	struct record *record;
	char *problem;

	if (build_step__is_whole(dir))
		return NULL;
	record = run_with_retries(worker, build, (struct earlier){ 0 }, slots, log);
	problem = record->status == STATUS_PASS ? NULL : g_strdup(record->reason);
	record__free(record);
	return problem;
}

static struct record *run_step(const struct worker *worker, const struct step *step,
			       struct earlier earlier, unsigned int slots, const char *log_path)
{
	g_autofree char *problem = earlier.build ? ensure_build(worker, step->after, slots) : NULL;
	struct record *record, *fuller;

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
	/* A build that needed no work has an empty log; the cache may have the one that made it. */
	fuller = record->cached ? result_cache__find(worker, step, earlier, log_path) : NULL;
	if (fuller)
		record__free(record);
	return fuller ?: record;
}

/* Move a build to the cache after its last test step. Before that, another dm could take it. */
static void keep_if_last(const struct worker *worker, const struct step *step, enum status status)
{
	const struct step *build = step->cell->build;
	struct build_state *build_state = &worker->build_state[build->index];
	g_autofree char *dir = build_step__dir(worker, build);

	if (step == build ? !build_state->due || status != STATUS_PASS :
			    !interrupted(NULL) && g_atomic_int_dec_and_test(&build_state->due))
		build_step__keep(worker, build->cell, dir);
}

struct record *worker__skip_step(const struct step *step)
{
	const struct cell *cell = step->cell;
	const char *problem = cell->image->problem ?: cell->problem;
	struct record *record = problem || cell->skip ? record__new(step->index) : NULL;

	if (record)
		record__set_verdict(record, problem ? STATUS_ERROR : STATUS_SKIP, "%s",
				    problem ?: cell->skip);
	return record;
}

struct record *worker__run(const struct worker *worker, const struct step *step,
			   struct earlier earlier, unsigned int slots, const char *log_path)
{
	gint64 start = g_get_monotonic_time();
	struct record *record = worker__skip_step(step);

	if (!record) {
		/* A build comes here only if its binary is needed, or it is not in the cache. */
		record = earlier.build ? result_cache__find(worker, step, earlier, log_path) : NULL;
		record = record ?: run_step(worker, step, earlier, slots, log_path);
		record->seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
	}
	record->slots = slots;
	keep_if_last(worker, step, record->status);
	if (interrupted(NULL))
		g_clear_pointer(&record, record__free);
	return record;
}
