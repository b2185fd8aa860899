#include "run/sharing.h"

#include "cache/build_store.h"
#include "cache/cache.h"
#include "run/build_step.h"
#include "util/file.h"
#include "util/strings.h"

/*
 * Compilers share only generated files and the like, a third of a build. With more slots than this,
 * a build cannot keep them busy, and waiting for it costs more than that.
 */
#define SLOTS_FOR_ONE_LEADER 4

char *sharing__toolchain(const struct cell *cell)
{
	return g_strconcat(cell->compiler, cell->lto ? "+lto" : "", NULL);
}

/* @cache may be NULL. */
static void add_kept_builds(GPtrArray *dirs, const char *cache)
{
	g_autofree char *parent = cache ? g_build_filename(cache, CACHE_BUILDS, NULL) : NULL;
	g_auto(GStrv) names = parent ? file__list(parent) : NULL;

	for_each_string(name, names)
		strings__printf(dirs, "%s/%s", parent, name);
}

/* The first build of the image before @build, with the same toolchain if that has to be @alike. */
static const struct step *first_before(const struct plan *plan, const struct step *build,
				       bool alike)
{
	const struct cell *cell = build->cell;

	for_each(const struct step, step, plan->steps) {
		const struct cell *other = step->cell;

		if (step == build)
			break;
		if (step->kind != STEP_BUILD || other->image != cell->image || other->skip ||
		    other->packaged)
			continue;
		/* A link under LTO takes minutes, for which no cell without LTO should wait. */
		if (alike ? !strcmp(other->compiler, cell->compiler) && other->lto == cell->lto :
			    !other->lto)
			return step;
	}
	return NULL;
}

/* How much of a build of @cell the one of this @info is likely to have; 0 if it may not be used. */
static int rank(const struct worker *worker, const struct cell *cell, const struct build_info *info,
		bool cold)
{
	g_autofree char *toolchain = sharing__toolchain(cell);
	bool own = !g_strcmp0(info->cell, cell->name);
	bool same_source = !strcmp(info->snapshot, worker->plan->source.snapshot);

	if (!info->cell || !(cold || own || same_source) ||
	    (worker->plan->clean && g_strcmp0(info->origin, worker->run_id) != 0))
		return 0;
	return 1 + 8 * !g_strcmp0(info->toolchain, toolchain) + 4 * same_source + 2 * own +
	       !!info->record;
}

/*
 * Each argument of make takes a build further from most others. Among equals, the run's @first cell
 * is the nearest, since it is the one that the others were made to wait for.
 */
static unsigned int distance(const struct build_info *info, const struct step *first)
{
	return 2 * info->arguments + !(first && !g_strcmp0(info->cell, first->cell->name));
}

char *sharing__choose_donor(const struct worker *worker, const struct cell *cell,
			    const char *failed, bool cold)
{
	g_autofree char *key = key__share(&worker->key_base, worker->plan, cell);
	g_autoptr(GPtrArray) dirs = strings__new(STRV(failed));
	const char *best = NULL;
	const struct step *first = first_before(worker->plan, cell->build, true);
	unsigned int nearest = 0;
	int most = 0;

	for_each(const struct step, step, worker->plan->steps) {
		if (step->kind == STEP_BUILD && step->cell->image == cell->image)
			g_ptr_array_add(dirs, build_step__dir(worker, step));
	}
	add_kept_builds(dirs, worker->throwaway);
	add_kept_builds(dirs, worker->cache);
	for_each(const char, dir, dirs) {
		g_auto(build_info_t) info = { 0 };
		int worth = build_info__read(&info, dir) && !g_strcmp0(info.share_key, key) ?
				    rank(worker, cell, &info, cold) :
				    0;

		if (worth > most || (worth == most && distance(&info, first) < nearest)) {
			most = worth;
			nearest = distance(&info, first);
			best = dir;
		}
	}
	return g_strdup(best);
}

static bool has_last_build(const struct worker *worker, const char *cache, const struct cell *cell)
{
	g_autofree char *key = key__build(&worker->key_base, worker->plan, cell);
	g_autofree char *dir = build_store__dir(cache, cell->name);
	g_autofree char *good = g_build_filename(dir, BUILD_LAST_GOOD, NULL);
	g_auto(build_info_t) info = { 0 };

	return build_info__read(&info, g_file_test(good, G_FILE_TEST_IS_DIR) ? good : dir) &&
	       !g_strcmp0(info.build_key, key);
}

const struct step *sharing__leader(const struct worker *worker, const struct step *build,
				   unsigned int slots)
{
	const struct plan *plan = worker->plan;
	bool leaves_builds =
		!plan->project && !plan->network && (!plan->untrusted || worker->throwaway);
	bool warm = !plan->clean &&
		    (has_last_build(worker, worker->cache, build->cell) ||
		     (worker->throwaway && has_last_build(worker, worker->throwaway, build->cell)));

	if (warm || !leaves_builds || build->cell->packaged)
		return NULL;
	return first_before(plan, build, true) ?:
		       (slots <= SLOTS_FOR_ONE_LEADER ? first_before(plan, build, false) : NULL);
}

const struct step *sharing__audited(const struct plan *plan)
{
	g_autoptr(GPtrArray) followers = g_ptr_array_new();

	for_each(struct step, step, plan->steps) {
		/* gcc's LTO gives its symbols random names. */
		if (step->kind == STEP_BUILD && !step->cell->skip && !step->cell->lto &&
		    !step->cell->packaged && first_before(plan, step, true))
			g_ptr_array_add(followers, step);
	}
	return followers->len ?
		       followers->pdata[g_get_real_time() / G_TIME_SPAN_DAY % followers->len] :
		       NULL;
}
