/* A build as a developer does it: make alone, over the output of an older source. */
#include "run/step.h"

#include "cache/build_store.h"
#include "cache/cache.h"

static void set_time(const char *dir, const char *name, time_t when)
{
	const struct timespec times[2] = { { .tv_sec = when }, { .tv_sec = when } };
	g_autofree char *path = g_strconcat(dir, name, NULL);

	utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

/* As after a checkout, only the files that differ from @old_source are newer than the output. */
static void set_times(const char *source, const char *old_source, const char *output)
{
	g_autoptr(GTree) sources = listing__new(source);
	g_autoptr(GTree) outputs = listing__new(output);
	time_t now = time(NULL);

	for_each_listed(node, sources) {
		const char *name = g_tree_node_key(node);
		const struct stat *st = g_tree_node_value(node);
		g_autofree char *new = g_strconcat(source, name, NULL);
		g_autofree char *old = file__beneath(old_source, name);
		bool changed = S_ISREG(st->st_mode) && !(old && file__same_contents(old, new));

		set_time(source, name, now - (changed ? 1 : 3));
	}
	for_each_listed(node, outputs)
		set_time(output, g_tree_node_key(node), now - 2);
}

void plain_make__run(const struct worker *worker, struct job *job)
{
	g_autoptr(scratch_dir) source = g_strconcat(job->work, ".source", NULL);
	g_autofree char *old_source = cache__source_dir(worker->cache, worker->old_build->snapshot);
	const struct disk_cache disk = worker__disk_cache(worker);
	g_auto(cached_make_t) make = { .way = MAKE_PLAIN, .output_dir = job->output };
	const char *snapshot = job->source;
	g_autoptr(GError) error = NULL;
	g_autofree char *said =
		process__output(STRV("cp", "-a", "--reflink=auto", "--", snapshot, source), &error);

	if (!said) {
		job__set_error(job, error);
	} else if (!build_store__restore(worker->old_build, &disk, job->output)) {
		record__set_error(job->record, "the build to start from is gone or damaged");
	} else {
		set_times(source, old_source, job->output);
		job->source = source;
		place__build(worker, job, &make);
		job->record->incremental = true;
		job->source = snapshot;
	}
	worker__check_cache(worker, job);
}
