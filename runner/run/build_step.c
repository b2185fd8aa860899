#include "run/build_step.h"

#include <unistd.h>

#include "cache/build_store.h"
#include "cache/cache.h"
#include "cache/earlier_builds.h"
#include "cache/snapshot.h"
#include "coverage/compiled.h"
#include "run/place.h"
#include "run/sharing.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/listing.h"

#define FROM_SCRATCH "this build is from scratch: the last one "

/* With fewer commands to run again, reading a donor's trace takes longer than they do. */
#define STALE_FOR_DONOR 12

/* It is held for reading while a donor is chosen and linked, so that no build moves meanwhile. */
static GRWLock moving_builds;

char *build_step__dir(const struct worker *worker, const struct step *build)
{
	return g_strdup_printf("%s/%u", worker->scratch, build->index);
}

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

bool build_step__is_whole(const char *dir)
{
	g_autofree char *output = g_build_filename(dir, BUILD_OUTPUT, NULL);
	g_autofree char *stamp = listing__stamp(output);
	g_auto(build_info_t) info = { 0 };

	return build_info__read(&info, dir) && info.record && !g_strcmp0(stamp, info.stamp);
}

/*
 * A failed build lacks all that make did not get to, and one that was not traced is of no use. Put
 * the last good one in place of the build in @dir, if it has one, and move that to @failed.
 */
static void prefer_last_good(const struct worker *worker, const char *dir, const char *failed)
{
	g_autofree char *good = g_build_filename(dir, BUILD_LAST_GOOD, NULL);
	g_autoptr(scratch_dir) moved = g_strconcat(dir, ".good", NULL);
	g_auto(build_info_t) info = { 0 };

	if (!build_info__read(&info, good) || !build_step__is_whole(good) ||
	    !snapshot_is_valid(worker, info.snapshot) || rename(good, moved))
		return;
	rename(dir, failed);
	rename(moved, dir);
}

/* Take the cell's last build to @dir, and choose a way from it unless it is of no use. */
static void start_from_last(const struct worker *worker, struct job *job, const char *build_key,
			    const char *dir, const char *failed, struct build_info *info)
{
	g_autofree char *trace_path = g_build_filename(dir, BUILD_TRACE, NULL);
	g_autofree char *source = NULL;
	g_autofree char *stamp = NULL;
	g_autoptr(trace_t) trace = NULL;

	if (!take_last_build(worker, job->cell, dir))
		return;
	prefer_last_good(worker, dir, failed);
	if (!build_info__read(info, dir))
		return;
	if (!info->build_key) {
		rebuild__refuse_reuse(job->rebuild, FROM_SCRATCH "could not be built on");
		return;
	}
	if (strcmp(info->build_key, build_key) != 0) {
		rebuild__log(job->rebuild, FROM_SCRATCH "had another image, dm, host or arguments");
		return;
	}
	stamp = listing__stamp(job->rebuild->old_output);
	trace = g_strcmp0(stamp, info->stamp) ? NULL : trace__read(trace_path, NULL, NULL, NULL);
	source = cache__source_dir(worker->cache, info->snapshot);
	job->rebuild->old_command = info->command;
	job->rebuild->arguments = info->arguments;
	if (!trace)
		rebuild__refuse_reuse(
			job->rebuild, FROM_SCRATCH
			"has been changed since, as by a make in dm shell, or is damaged");
	else if (!snapshot_is_valid(worker, info->snapshot))
		rebuild__refuse_reuse(job->rebuild,
				      FROM_SCRATCH "was of a source that is gone or damaged");
	else
		rebuild__choose(job->rebuild, g_steal_pointer(&trace),
				info->record &&
					!g_strcmp0(info->dm_digest, worker->key_base.dm_digest),
				source, job->source);
}

/*
 * Give the build in @dir a donor, if one is worth having. @old has the cell's last build, and
 * @failed is as for sharing__choose_donor().
 */
static void borrow(const struct worker *worker, struct job *job, const char *dir, const char *old,
		   const char *failed)
{
	g_autoptr(GRWLockReaderLocker) locker G_GNUC_UNUSED =
		g_rw_lock_reader_locker_new(&moving_builds);
	const struct rebuild *rebuild = job->rebuild;
	bool much_to_do = rebuild->way != REBUILD_REPLAY ||
			  rebuild__stale_actions(rebuild) >= STALE_FOR_DONOR;
	g_autofree char *from = earlier_builds__choose(rebuild, old, worker->cache, job->source) ?:
					much_to_do ?
					sharing__choose_donor(worker, job->cell, failed,
							      rebuild->way == REBUILD_SCRATCH) :
					NULL;
	g_autofree char *links = g_strconcat(dir, ".donor", NULL);
	g_autofree char *source = NULL;
	g_auto(build_info_t) info = { 0 };

	if (!from || !build_info__read(&info, from) || !snapshot_is_valid(worker, info.snapshot))
		return;
	source = cache__source_dir(worker->cache, info.snapshot);
	file__remove_tree(links); /* a killed dm's */
	job->rebuild->donor = donor__new(from, &info, links, source, job->source);
}

static void reset_record(struct job *job)
{
	unsigned int step = job->record->step;

	record__free(job->record);
	job->record = record__new(step);
}

/* A build that was cut short leaves no trace, so that nothing is built on it. */
static void build_until_confirmed(const struct worker *worker, struct job *job)
{
	for (;;) {
		place__run(worker, job->cell->build, job);
		if (job->record->status == STATUS_ERROR || job->cut_short || interrupted(NULL)) {
			rebuild__abandon(job->rebuild);
			return;
		}
		if (rebuild__confirm(job->rebuild, job->record->status == STATUS_PASS))
			return;
		reset_record(job);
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

/* Keep the trace in @dir. Returns whether the build can be built on. */
static bool save_trace(const struct worker *worker, struct rebuild *rebuild, const char *dir)
{
	g_autofree char *path = g_build_filename(dir, BUILD_TRACE, NULL);

	if (!rebuild->trace)
		return false;
	if (worker->plan->network)
		rebuild__refuse_reuse(rebuild, NOT_BUILT_ON "it had a network");
	else if (!trace__save(rebuild->trace, path))
		rebuild__refuse_reuse(rebuild, NOT_BUILT_ON "its trace could not be saved");
	else
		return true;
	return false;
}

static void write_build_info(const struct worker *worker, const struct job *job, char *build_key,
			     const char *dir, bool warm)
{
	const struct record *record = job->record;
	g_autofree char *stamp = listing__stamp(job->output);
	g_autofree char *result = key__step(&worker->key_base, worker->plan, job->cell->build,
					    record->source_id, NULL);
	g_autoptr(json_t) passed = record->status == STATUS_PASS ? record__to_json(record) : NULL;
	g_autofree char *share_key = key__share(&worker->key_base, worker->plan, job->cell);
	g_autofree char *toolchain = sharing__toolchain(job->cell);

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
			.cell = job->cell->name,
			.share_key = warm ? share_key : NULL,
			.toolchain = toolchain,
			.arguments = job->rebuild->arguments,
		},
		dir);
}

char *build_step__digest_binary(const struct worker *worker, const char *output)
{
	g_autofree char *path =
		worker->project->binary ? file__beneath(output, worker->project->binary) : NULL;

	return path ? digest__of_file(path) : NULL;
}

/* Build again with no donor. A program that then differs is a fault of dm's, not of the source. */
static void audit(const struct worker *worker, struct job *job)
{
	g_autofree char *path = g_build_filename(job->output, worker->project->binary, NULL);
	g_autofree char *shared = digest__of_program(path);
	g_autofree char *alone = NULL;

	rebuild__log(job->rebuild, "to audit the sharing, this cell is built again with none");
	rebuild__start_again(job->rebuild);
	reset_record(job);
	build_until_confirmed(worker, job);
	if (job->record->status == STATUS_ERROR || job->cut_short || interrupted(NULL))
		return;
	alone = job->record->status == STATUS_PASS ? digest__of_program(path) : NULL;
	if (alone && !g_strcmp0(shared, alone))
		rebuild__log(job->rebuild, "the audit has found the same program");
	else if (alone)
		record__set_error(job->record,
				  "its program differs when it shares work with other cells");
}

static json_t *find_compiled_lines(const struct worker *worker, const struct job *job)
{
	g_autoptr(scratch_dir) work = g_strconcat(job->work, ".lines", NULL);
	const struct container container = {
		.image = job->cell->image,
		.source = job->source,
		.output = job->output,
		.output_read_only = true,
		.work = work,
	};

	if (!worker->plan->changed_lines || !job->rebuild->trace || !file__make_dir(work, NULL))
		return NULL;
	return compiled_lines__find(worker->plan->changed_lines, job->rebuild->trace,
				    worker->engine, &container);
}

void build_step__run(const struct worker *worker, struct job *job, const char *dir)
{
	const struct plan *plan = worker->plan;
	g_autofree char *build_key = key__build(&worker->key_base, plan, job->cell);
	g_autoptr(scratch_dir) old = g_strconcat(dir, ".old", NULL);
	g_autofree char *old_output = g_build_filename(old, BUILD_OUTPUT, NULL);
	g_autoptr(scratch_dir) aside = g_strconcat(dir, ".aside", NULL);
	g_autoptr(scratch_dir) failed = g_strconcat(dir, ".failed", NULL);
	g_autoptr(scratch_dir) held = g_strconcat(dir, ".held", NULL);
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
	bool warm;

	job->rebuild = &rebuild;
	for_each_string(leftover, STRV(dir, old, aside, failed, held))
		file__remove_tree(leftover); /* an earlier try's */
	if (!plan->clean && file__make_dir(dir, NULL))
		start_from_last(worker, job, build_key, old, failed, &last);
	if (rebuild.way == REBUILD_NOTHING) {
		json_object_update(job->record->features, json_object_get(last.record, "features"));
		job->record->unknown_options = json__lines(last.record, "unknown_options");
		job->record->binary = json__line(last.record, "binary");
		job->record->size = json_integer_value(json_object_get(last.record, "size"));
		job->record->cached = true;
		job->record->origin = g_strdup(last.origin);
		record__pass(job->record);
	} else {
		borrow(worker, job, dir, old, failed);
		earlier_builds__hold(&rebuild, held);
		build_until_confirmed(worker, job);
		if (job->cell->build == worker->audited && rebuild.shared &&
		    job->record->status == STATUS_PASS)
			audit(worker, job);
		if (rebuild.donor && job->record->status == STATUS_PASS && !plan->untrusted)
			donor__link_objects(rebuild.donor, job->output);
		job->record->shared = rebuild.shared;
		job->record->binary = build_step__digest_binary(worker, job->output);
	}
	job->record->compiled_lines = find_compiled_lines(worker, job);
	if (rebuild.way <= REBUILD_REPLAY)
		inherit_reasons(job->record, last.record);
	job->record->incremental = rebuild__is_incremental(&rebuild);
	if (job->record->incremental)
		g_clear_pointer(&job->record->warnings, g_ptr_array_unref);
	job->record->source_id = rebuild__depends_on(&rebuild, "/" HEAD_FILE) ?
					 g_strdup(plan->source.snapshot) :
					 source__headless(&plan->source);
	if (rebuild.trace && job->record->status == STATUS_PASS)
		earlier_builds__add(&rebuild, old, held, dir);
	else if (last.build_key && build_step__is_whole(old))
		rename(old, good);
	warm = save_trace(worker, &rebuild, dir);
	if (rebuild.command) /* BUILD_CMD and a package have no make to reuse */
		job->record->no_reuse = g_strdup(rebuild.no_reuse);
	write_build_info(worker, job, build_key, dir, warm);
	job->rebuild = NULL;
}

void build_step__invalidate(const char *dir)
{
	g_autofree char *trace = g_build_filename(dir, BUILD_TRACE, NULL);
	g_auto(build_info_t) info = { 0 };

	unlink(trace); /* which works on a full disk too */
	if (!build_info__read(&info, dir))
		return;
	g_clear_pointer(&info.build_key, g_free);
	g_clear_pointer(&info.share_key, g_free);
	g_clear_pointer(&info.record, json_decref);
	build_info__write(&info, dir);
}

void build_step__keep(const struct worker *worker, const struct cell *cell, const char *dir)
{
	g_autoptr(GRWLockWriterLocker) locker G_GNUC_UNUSED =
		g_rw_lock_writer_locker_new(&moving_builds);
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
