#include "cache/earlier_builds.h"

#include <unistd.h>

#include "cache/cache.h"
#include "util/file.h"
#include "util/listing.h"
#include "util/process.h"

/* A change of this many commands is taken for a switch of branches, which later edits must not push
 * out. */
#define STALE_FOR_BRANCH 100

/* A link takes a second or two, and its product is most of what an edit changes. */
#define LINKED_BYTES_KEPT (1 << 20)

void earlier_builds__hold(const struct rebuild *rebuild, const char *held)
{
	g_autofree char *output = g_build_filename(held, BUILD_OUTPUT, NULL);

	if (rebuild->way == REBUILD_REPLAY && rebuild__stale_actions(rebuild) &&
	    file__make_dir(held, NULL))
		g_free(process__output(STRV("cp", "-al", "--", rebuild->output, output), NULL));
}

static bool is_large_link(const struct action *action, GTree *listing)
{
	for_each(const struct traced, file, action->writes) {
		const struct stat *st = g_tree_lookup(listing, traced__in_output(file) ?: "");

		if (!action->account && st && st->st_size > LINKED_BYTES_KEPT)
			return true;
	}
	return false;
}

/* An action must lose all of its files or none, or it would be offered in part. */
static bool remove_large_links(const struct trace *trace, GTree *listing, const char *output)
{
	for_each(const struct action, action, trace->actions) {
		if (!action->stale || !is_large_link(action, listing))
			continue;
		for_each(const struct traced, file, action->writes) {
			const struct stat *st =
				g_tree_lookup(listing, traced__in_output(file) ?: "");
			g_autofree char *path = g_strconcat(output, traced__in_output(file), NULL);

			if (st && S_ISREG(st->st_mode) && file->writer == action && unlink(path))
				return false;
		}
	}
	return true;
}

static bool move(const char *from, const char *to, const char *name)
{
	g_autofree char *old_path = g_build_filename(from, name, NULL);
	g_autofree char *new_path = g_build_filename(to, name, NULL);

	return !rename(old_path, new_path);
}

/* Make @held a small build of its own, from the one in @old. */
static bool retire(const struct rebuild *rebuild, const char *old, const char *held)
{
	g_autofree char *output = g_build_filename(held, BUILD_OUTPUT, NULL);
	g_autofree char *stamp = NULL;
	g_auto(build_info_t) info = { 0 };

	if (rebuild->way != REBUILD_REPLAY) {
		file__remove_tree(held);
		if (!file__make_dir(held, NULL) || !move(old, held, BUILD_OUTPUT))
			return false;
	}
	stamp = listing__stamp(output);
	if (!build_info__read(&info, old) || g_strcmp0(stamp, info.stamp) != 0 ||
	    !remove_large_links(rebuild->old ?: rebuild->trace, rebuild->before, output))
		return false;
	listing__link_equal(output, rebuild->output, "*", 0);
	g_free(info.stamp);
	info.stamp = listing__stamp(output);
	return move(old, held, BUILD_TRACE) && build_info__write(&info, held);
}

void earlier_builds__add(const struct rebuild *rebuild, const char *old, const char *held,
			 const char *dir)
{
	unsigned int stale = rebuild->changed ? rebuild__stale_actions(rebuild) : 0;
	g_autofree char *place = g_build_filename(
		dir, stale >= STALE_FOR_BRANCH ? BUILD_BRANCH : BUILD_PREVIOUS, NULL);

	if (stale && retire(rebuild, old, held))
		rename(held, place);
	/* This fails for the one whose place has been taken. */
	for_each_string(name, rebuild->changed ? STRV(BUILD_PREVIOUS, BUILD_BRANCH) : NULL)
		move(old, dir, name);
}

static unsigned int count_same_files(const GPtrArray *paths, const char *left, const char *right)
{
	unsigned int count = 0;

	for_each(const char, path, paths) {
		g_autofree char *ours = file__beneath(left, path);
		g_autofree char *theirs = file__beneath(right, path);

		count += ours && theirs ? file__same_contents(ours, theirs) : ours == theirs;
	}
	return count;
}

char *earlier_builds__choose(const struct rebuild *rebuild, const char *old, const char *cache,
			     const char *source)
{
	unsigned int most = 0;
	char *best = NULL;

	for_each_string(name, rebuild->changed ? STRV(BUILD_PREVIOUS, BUILD_BRANCH) : NULL) {
		g_autofree char *dir = g_build_filename(old, name, NULL);
		g_auto(build_info_t) info = { 0 };
		g_autofree char *was = build_info__read(&info, dir) ?
					       cache__source_dir(cache, info.snapshot) :
					       NULL;
		unsigned int same = was ? count_same_files(rebuild->changed, was, source) : 0;

		/* A commit that reverts one file also has a new HEAD and version. */
		if (same > most && same * 3 >= rebuild->changed->len) {
			most = same;
			g_free(best);
			best = g_steal_pointer(&dir);
		}
	}
	return best;
}
