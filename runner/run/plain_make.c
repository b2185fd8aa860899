#include "run/plain_make.h"

#include <fcntl.h>

#include "cache/build_store.h"
#include "cache/cache.h"
#include "run/place.h"
#include "util/file.h"
#include "util/listing.h"
#include "util/process.h"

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

static bool copy(const char *from, const char *to, GError **error)
{
	g_autofree char *said =
		process__output(STRV("cp", "-a", "--reflink=auto", "--", from, to), error);

	return said;
}

void plain_make__run(const struct worker *worker, struct job *job, const char *dir)
{
	g_autoptr(scratch_dir) source = g_strconcat(dir, ".source", NULL);
	g_autofree char *old_output = g_build_filename(worker->old_build, BUILD_OUTPUT, NULL);
	struct rebuild rebuild = { .way = REBUILD_SCRATCH, .unaided = true };
	const char *snapshot = job->source;
	g_autofree char *old_source = NULL;
	g_auto(build_info_t) info = { 0 };
	g_autoptr(GError) error = NULL;

	file__remove_tree(dir); /* an earlier try's */
	if (!build_info__read(&info, worker->old_build)) {
		record__set_error(job->record, "the build to start from is gone");
		return;
	}
	if (!file__make_dir(dir, &error) || !copy(snapshot, source, &error) ||
	    !copy(old_output, job->output, &error)) {
		job__set_error(job, error);
		return;
	}
	old_source = cache__source_dir(worker->cache, info.snapshot);
	set_times(source, old_source, job->output);
	job->source = source;
	job->rebuild = &rebuild;
	job->printed_error = true; /* it is no error of a clean build */
	place__run(worker, job->cell->build, job);
	job->record->incremental = true;
	job->rebuild = NULL;
	job->source = snapshot;
}
