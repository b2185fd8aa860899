#include "run/leaders.h"

/*
 * Compilers share only generated files and the like, a third of a build. With more slots than this,
 * a build cannot keep them busy, and waiting for it costs more than that.
 */
#define SLOTS_FOR_ONE_LEADER 4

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

const struct step *leaders__find(const struct worker *worker, const struct step *build,
				 unsigned int slots)
{
	const struct plan *plan = worker->plan;
	const struct step *leader = first_before(plan, build, true);

	if (plan->project || plan->network || build->cell->packaged)
		return NULL;
	if (!leader && slots <= SLOTS_FOR_ONE_LEADER)
		leader = first_before(plan, build, false);
	return leader;
}

bool leaders__is_worth_waiting(const struct worker *worker, const struct step *build)
{
	const struct disk_cache disk = worker__disk_cache(worker);
	g_autofree char *key = key__build(&worker->key_base, worker->plan, build->cell);
	g_auto(build_info_t) good = { 0 };

	return worker->plan->clean ||
	       !build_store__read(&good, &disk, build->cell->name, BUILD_GOOD) ||
	       g_strcmp0(good.build_key, key) != 0;
}

const struct step *leaders__audited(const struct plan *plan)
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
