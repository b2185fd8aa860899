#include "run/worker.h"

#include "cache/cache.h"

void worker__measure(struct worker *worker)
{
	key_base__measure(&worker->key_base, worker->engine,
			  STRV(TRACER_SOURCES, BATCH_SOURCE, "images/kernels",
			       worker->project->shipped, worker->project->known));
	worker->key_base.builds_run_tests = worker->project->build_uses_perf_events;
	worker->gc.cache = worker->cache;
	worker->gc.since = g_get_real_time();
}

/* NULL if the source or the run's folder is gone. */
static char *stamp_cache(const struct worker *worker)
{
	g_autofree char *source = cache__source_dir(worker->cache, worker->plan->source.snapshot);
	g_autofree char *marker = g_build_filename(worker->scratch, UNFINISHED_SOURCE, NULL);

	if (!g_file_test(source, G_FILE_TEST_IS_DIR) || !g_file_test(marker, G_FILE_TEST_EXISTS))
		return NULL;
	return listing__stamp(source);
}

bool worker__check_cache(const struct worker *worker, struct job *job)
{
	g_autofree char *stamp = stamp_cache(worker);
	bool intact = stamp && !g_strcmp0(stamp, worker->stamp);

	if (!intact)
		record__set_error(job->record, "the cache was removed or changed during the run");
	job__report_full_disk(job, worker->scratch);
	return intact;
}

struct disk_cache worker__disk_cache(const struct worker *worker)
{
	if (!worker->plan->untrusted)
		return (struct disk_cache){ .dir = worker->cache };
	return (struct disk_cache){ .dir = worker->throwaway ?: worker->scratch,
				    .trusted = worker->cache };
}

GTree *worker__source_manifest(const struct worker *worker)
{
	if (g_once_init_enter(worker->source_manifest)) {
		g_autofree char *dir =
			cache__source_dir(worker->cache, worker->plan->source.snapshot);
		g_autoptr(folder_t) source = folder__open(dir);
		bool whole;

		g_once_init_leave(worker->source_manifest, folder__manifest(source, NULL, &whole));
	}
	return *worker->source_manifest;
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
	worker->source_manifest = g_new0(GTree *, 1);
	/* If this fails, each step is an error. */
	g_mkdir_with_parents(worker->scratch, 0700);
	file__put_text(worker->scratch, UNFINISHED_SOURCE, plan->source.snapshot, NULL);
	worker->stamp = stamp_cache(worker);
	if (!plan->untrusted)
		cache__touch(source);
	for_each(const struct cell, cell, plan->cells) {
		for (enum kept_build which = BUILD_LATEST; which <= BUILD_GOOD; which++) {
			g_autofree char *kept = build_store__path(worker->cache, cell->name, which);

			cache__touch(kept);
		}
		worker->build_state[cell->build->index].due +=
			cell->test && !run->records[cell->test->index];
	}
}

void worker__stop(struct worker *worker, bool resumable)
{
	if (!resumable)
		file__remove_tree(worker->scratch);
	g_clear_pointer(&worker->scratch, g_free);
	g_clear_pointer(&worker->build_state, g_free);
	g_clear_pointer(&worker->stamp, g_free);
	g_clear_pointer(worker->source_manifest, g_tree_unref);
	g_clear_pointer(&worker->source_manifest, g_free);
}
