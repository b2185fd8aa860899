/*
 * One step, from start to end. Read it from the bottom: worker__run() looks for a test step in the
 * cache and retries an error; run_build() starts a build from the cell's last one; place.c
 * starts the container or guest, in which the project does its work. A cell that is wholly cached
 * never comes here: see queue_here() in scheduler.c.
 */
#include "run/worker.h"

#include <errno.h>
#include <unistd.h>

#include "cache/build_store.h"
#include "cache/cache.h"
#include "cache/snapshot.h"
#include "cache/trace.h"
#include "run/place.h"
#include "run/result_cache.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/listing.h"
#include "util/text.h"

#define FROM_SCRATCH "this build is from scratch: the last one "

static bool take_last_build(const struct worker *worker, const struct cell *cell, const char *dir)
{
	bool untrusted = worker->plan->untrusted;

	return (untrusted && worker->throwaway &&
		build_store__take(worker->throwaway, cell->name, dir, false)) ||
	       build_store__take(worker->cache, cell->name, dir, untrusted);
}

/* Changes are found by comparing with the last build's @snapshot, so verify it, once a run. */
static bool snapshot_is_valid(const struct worker *worker, const char *snapshot)
{
	static GMutex one_at_a_time;
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&one_at_a_time);

	if (!strcmp(snapshot, worker->plan->source.snapshot) ||
	    g_hash_table_contains(worker->sound_snapshots, snapshot))
		return true;
	return snapshot__is_whole(worker->cache, snapshot) &&
	       g_hash_table_add(worker->sound_snapshots, g_strdup(snapshot));
}

/* Does @dir hold a build that passed, and that has not been changed since? */
static bool is_whole_build(const char *dir)
{
	g_autofree char *output = g_build_filename(dir, BUILD_OUTPUT, NULL);
	g_autofree char *stamp = listing__stamp(output);
	g_auto(build_info_t) info = { 0 };

	return build_info__read(&info, dir) && info.record && !g_strcmp0(stamp, info.stamp);
}

/*
 * A failed build lacks all that make did not get to, and one that was not traced is of no use. Put
 * the last good one in place of the build in @dir, if it has one.
 */
static void prefer_last_good(const struct worker *worker, const char *dir)
{
	g_autofree char *good = g_build_filename(dir, BUILD_LAST_GOOD, NULL);
	g_autoptr(scratch_dir) moved = g_strconcat(dir, ".good", NULL);
	g_auto(build_info_t) info = { 0 };

	if (!build_info__read(&info, good) || !is_whole_build(good) ||
	    !snapshot_is_valid(worker, info.snapshot) || rename(good, moved))
		return;
	file__remove_tree(dir);
	rename(moved, dir);
}

/* Take the cell's last build to @dir, and choose a way from it unless it is of no use. */
static void start_from_last(const struct worker *worker, struct job *job, const char *build_key,
			    const char *dir, struct build_info *info)
{
	g_autofree char *trace_path = g_build_filename(dir, BUILD_TRACE, NULL);
	g_autofree char *source = NULL;
	g_autofree char *stamp = NULL;
	g_autoptr(trace_t) trace = NULL;

	if (!take_last_build(worker, job->cell, dir))
		return;
	prefer_last_good(worker, dir);
	if (!build_info__read(info, dir) || !info->build_key)
		return;
	if (strcmp(info->build_key, build_key) != 0) {
		rebuild__log(job->rebuild, FROM_SCRATCH "had another image, dm, host or arguments");
		return;
	}
	stamp = listing__stamp(job->rebuild->old_output);
	trace = g_strcmp0(stamp, info->stamp) ? NULL : trace__read(trace_path, NULL, NULL);
	source = cache__source_dir(worker->cache, info->snapshot);
	job->rebuild->old_command = info->command;
	if (!trace)
		rebuild__log(job->rebuild, FROM_SCRATCH
			     "has been changed since, as by a make in dm shell, or is damaged");
	else if (!snapshot_is_valid(worker, info->snapshot))
		rebuild__log(job->rebuild, FROM_SCRATCH "was of a source that is gone or damaged");
	else
		rebuild__choose(job->rebuild, g_steal_pointer(&trace),
				info->record &&
					!g_strcmp0(info->dm_digest, worker->key_base.dm_digest),
				source, job->source);
}

/* A build that was cut short leaves no trace, so that nothing is built on it. */
static void build_until_confirmed(const struct worker *worker, struct job *job)
{
	for (;;) {
		unsigned int step = job->record->step;

		place__run(worker, job->cell->build, job);
		if (job->record->status == STATUS_ERROR || job->cut_short || interrupted(NULL)) {
			rebuild__abandon(job->rebuild);
			return;
		}
		if (rebuild__confirm(job->rebuild, job->record->status == STATUS_PASS))
			return;
		record__free(job->record);
		job->record = record__new(step);
	}
}

/* Where the Makefiles were not run, what they said of a feature in the @last build still holds. */
static void inherit_reasons(struct record *record, json_t *last)
{
	const char *feature;
	json_t *reason;

	json_object_foreach(json_object_get(last, "features_off"), feature, reason) {
		if (json_is_string(reason) &&
		    !json_is_true(json_object_get(record->features, feature)))
			json_object_set(record->features_off, feature, reason);
	}
}

static void write_build_info(const struct worker *worker, const struct job *job, char *build_key,
			     const char *dir)
{
	const struct record *record = job->record;
	g_autofree char *trace_path = g_build_filename(dir, BUILD_TRACE, NULL);
	g_autofree char *stamp = listing__stamp(job->output);
	g_autofree char *result = key__step(&worker->key_base, worker->plan, job->cell->build,
					    record->source_id, NULL);
	g_autoptr(json_t) passed = record->status == STATUS_PASS ? record__to_json(record) : NULL;
	bool warm = job->rebuild->trace && !worker->plan->network &&
		    trace__save(job->rebuild->trace, trace_path);

	build_info__write(
		&(struct build_info){
			.image_id = job->cell->image->id,
			.snapshot = worker->plan->source.snapshot,
			.build_key = warm ? build_key : NULL,
			.result = result,
			.dm_digest = worker->key_base.dm_digest,
			.stamp = stamp,
			.origin = record->origin ?: (char *)worker->run_id,
			.command = job->rebuild->command ?: (char *)job->rebuild->old_command,
			.record = passed,
			.bytes = listing__bytes(dir),
		},
		dir);
}

/* A digest of the program in @output that tests run, or NULL if there is none. */
static char *digest_binary(const struct worker *worker, const char *output)
{
	g_autofree char *path =
		worker->project->binary ? file__beneath(output, worker->project->binary) : NULL;

	return path ? digest__of_file(path) : NULL;
}

/* Build in the new folder @dir, which has the job's output. It may replace the job's record. */
static void run_build(const struct worker *worker, struct job *job, const char *dir)
{
	const struct plan *plan = worker->plan;
	g_autofree char *build_key = key__build(&worker->key_base, plan, job->cell);
	g_autoptr(scratch_dir) old = g_strconcat(dir, ".old", NULL);
	g_autofree char *old_output = g_build_filename(old, BUILD_OUTPUT, NULL);
	g_autoptr(scratch_dir) aside = g_strconcat(dir, ".aside", NULL);
	g_autofree char *good = g_build_filename(dir, BUILD_LAST_GOOD, NULL);
	g_auto(rebuild_t) rebuild = {
		.way = REBUILD_SCRATCH,
		.output = job->output,
		.old_output = old_output,
		.work = job->work,
		.aside = aside,
		.log = job->log,
	};
	g_auto(build_info_t) last = { 0 };

	job->rebuild = &rebuild;
	file__remove_tree(dir); /* an earlier try's */
	file__remove_tree(old);
	file__remove_tree(aside);
	if (!plan->clean && file__make_dir(dir, NULL))
		start_from_last(worker, job, build_key, old, &last);
	if (rebuild.way == REBUILD_NOTHING) {
		json_object_update(job->record->features, json_object_get(last.record, "features"));
		job->record->unknown_options = json__lines(last.record, "unknown_options");
		job->record->binary = json__line(last.record, "binary");
		job->record->cached = true;
		job->record->origin = g_strdup(last.origin);
		record__pass(job->record);
	} else {
		build_until_confirmed(worker, job);
		job->record->binary = digest_binary(worker, job->output);
	}
	if (plan->base && job->record->status == STATUS_FAIL)
		job->record->compiled = rebuild__compiled(&rebuild);
	if (rebuild.way <= REBUILD_REPLAY)
		inherit_reasons(job->record, last.record);
	job->record->incremental = rebuild__is_incremental(&rebuild);
	if (job->record->incremental)
		g_clear_pointer(&job->record->warnings, g_ptr_array_unref);
	job->record->source_id = rebuild__depends_on(&rebuild, "/" HEAD_FILE) ?
					 g_strdup(plan->source.snapshot) :
					 source__headless(&plan->source);
	if (!(rebuild.trace && job->record->status == STATUS_PASS) && last.build_key &&
	    is_whole_build(old))
		rename(old, good);
	write_build_info(worker, job, build_key, dir);
	job->rebuild = NULL;
}

/* Mark the build in @dir as one that is neither to be tested nor built on. */
static void invalidate_build(const char *dir)
{
	g_autofree char *trace = g_build_filename(dir, BUILD_TRACE, NULL);
	g_auto(build_info_t) info = { 0 };

	unlink(trace); /* which works on a full disk too */
	if (!build_info__read(&info, dir))
		return;
	g_clear_pointer(&info.build_key, g_free);
	g_clear_pointer(&info.record, json_decref);
	build_info__write(&info, dir);
}

/* Put the build in @dir in the cache, if it may be kept and there is room; else remove it. */
static void keep_build(const struct worker *worker, const struct cell *cell, const char *dir)
{
	static GMutex one_at_a_time;
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&one_at_a_time);
	g_autofree char *last = g_strconcat(dir, ".last", NULL);
	g_auto(build_info_t) info = { 0 };

	if (worker->plan->untrusted) {
		if (worker->throwaway)
			build_store__keep(worker->throwaway, cell->name, dir);
	} else if (build_info__read(&info, dir)) {
		build_store__take(worker->cache, cell->name, last, false);
		if (cache_gc__make_room(&worker->gc, info.bytes))
			build_store__keep(worker->cache, cell->name, dir);
	}
	file__remove_tree(last);
	file__remove_tree(dir);
}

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

static char *build_dir(const struct worker *worker, const struct step *build)
{
	return g_strdup_printf("%s/%u", worker->scratch, build->index);
}

void worker__stop(struct worker *worker, bool resumable)
{
	for_each(const struct step, step, worker->plan->steps) {
		g_autofree char *untested = build_dir(worker, step);

		if (!resumable && g_file_test(untested, G_FILE_TEST_IS_DIR))
			keep_build(worker, step->cell, untested);
	}
	if (!resumable)
		file__remove_tree(worker->scratch);
	g_clear_pointer(&worker->scratch, g_free);
	g_clear_pointer(&worker->build_state, g_free);
	g_clear_pointer(&worker->stamp, g_free);
	g_clear_pointer(&worker->sound_snapshots, g_hash_table_unref);
}

static void run_tests(const struct worker *worker, const struct step *step, struct job *job)
{
	g_autoptr(json_t) last_results = last_results__load(worker->cache, job->cell);
	g_autoptr(GBytes) log = NULL;
	struct record *cached_tests;

	job->record->binary = digest_binary(worker, job->output);
	cached_tests = result_cache__find_partial(worker, step,
						  (struct earlier){ job->built, job->followed },
						  job->record->binary, &log);
	job->cached_tests = cached_tests;
	job->cached_log = log;
	job->last_results = last_results;
	place__run(worker, step, job);
	record__free(cached_tests);
	if (!worker->plan->untrusted)
		last_results__update(worker->cache, job->cell, job->record);
}

static void run_job(const struct worker *worker, const struct step *step, struct job *job)
{
	g_autofree char *source = cache__source_dir(worker->cache, worker->plan->source.snapshot);
	g_autofree char *dir = build_dir(worker, step->cell->build);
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
		if (step->kind == STEP_BUILD)
			run_build(worker, job, dir);
		else
			run_tests(worker, step, job);
		cache_is_intact(worker, job);
	}
	job__report_full_disk(job, worker->scratch);
	/* A build that the machine has disturbed may lack anything, so nothing is built on it. */
	if (step->kind == STEP_BUILD && job->record->status == STATUS_ERROR)
		invalidate_build(dir);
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

	unlink(log_path); /* an older dm made it a link to the cache's file */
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
	g_autofree char *dir = build_dir(worker, build);
	g_autofree char *log = g_strconcat(dir, ".log", NULL);
	struct record *record;
	char *problem;

	if (is_whole_build(dir))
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
	g_autofree char *dir = build_dir(worker, build);

	if (step == build ? !build_state->due || status != STATUS_PASS :
			    !interrupted(NULL) && g_atomic_int_dec_and_test(&build_state->due))
		keep_build(worker, build->cell, dir);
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
