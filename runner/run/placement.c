#include "run/placement.h"

#define GUESS_SECONDS 100
#define RUNS_MAX 30

const char *task__estimate(struct task *task, const struct cell *cell, struct history *history)
{
	double build = cell->lto ? 2 * GUESS_SECONDS : GUESS_SECONDS, tests = 0;
	const struct cell_summary *was;
	const char *home = NULL;

	for (unsigned int at = 0;
	     at < RUNS_MAX && (was = history__next(history, cell->name, &at));) {
		if (!home && *was->host && was->build != STATUS_ERROR)
			home = was->host;
		if (was->clean_seconds > 0) {
			build = was->clean_seconds * was->slots;
			tests = cell->test ? was->seconds - was->clean_seconds : 0;
			break;
		}
	}
	task->cold = build + tests;
	task->warm = build * WARM_FRACTION + tests;
	return home;
}

void task__release(struct task *task)
{
	if (task->pool)
		task->pool->free += task->slots;
	task->pool = NULL;
}

void placement__add(struct placement *placement, struct task *task)
{
	unsigned int at = placement->waiting->len;

	task__release(task);
	while (at && ((struct task *)placement->waiting->pdata[at - 1])->cold < task->cold)
		at--;
	g_ptr_array_insert(placement->waiting, (int)at, task);
}

void placement__prefer(struct placement *placement, struct task *task, double cold)
{
	task->cold = cold;
	if (g_ptr_array_remove(placement->waiting, task))
		placement__add(placement, task);
}

static bool suits(const struct slot_pool *pool, const struct task *task)
{
	return !pool->lost && !g_strcmp0(pool->only_host, task->only_host);
}

bool placement__has_other(const struct placement *placement, const struct slot_pool *pool,
			  const struct task *task)
{
	for_each(const struct slot_pool, other, placement->pools) {
		if (other != pool && suits(other, task))
			return true;
	}
	return false;
}

static bool may_take(const struct placement *placement, const struct slot_pool *pool,
		     const struct task *task)
{
	return suits(pool, task) &&
	       (task->avoided != pool || !placement__has_other(placement, pool, task));
}

static const struct slot_pool *home_of(const struct task *task)
{
	return task->home && task->home != task->avoided && suits(task->home, task) ? task->home :
										      NULL;
}

/*
 * Take the task that gains most by building from scratch here now, rather than waiting for the host
 * that has its last build.
 */
static struct task *steal(const struct placement *placement, const struct slot_pool *pool)
{
	g_autoptr(GHashTable) queues = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct task *best = NULL;
	double most = 0;

	for_each(struct task, task, placement->waiting) {
		const struct slot_pool *home = home_of(task);
		double *queue = home ? g_hash_table_lookup(queues, home) : NULL;

		if (!home)
			continue;
		if (!queue)
			g_hash_table_insert(queues, (void *)home, queue = g_new0(double, 1));
		*queue += task->warm / home->slots;
		if (may_take(placement, pool, task) && *queue + task->warm - task->cold > most) {
			most = *queue + task->warm - task->cold;
			best = task;
		}
	}
	return best;
}

static struct task *choose(const struct placement *placement, const struct slot_pool *pool)
{
	for_each(struct task, task, placement->waiting) {
		if (may_take(placement, pool, task) && (home_of(task) ?: pool) == pool)
			return task;
	}
	return steal(placement, pool);
}

/*
 * A build has serial phases, so many narrow ones use a machine better than one wide one. It gets
 * more than one slot only when there are too few to go round.
 */
static unsigned int share(const struct placement *placement, const struct slot_pool *pool)
{
	unsigned int builds = 1;

	for_each(const struct task, task, placement->waiting) {
		builds += suits(pool, task) && (home_of(task) ?: pool) == pool;
		if (builds >= pool->free)
			break;
	}
	return (pool->free + builds - 1) / builds;
}

/* The emptiest host chooses first, so that a few builds spread over all. */
struct task *placement__next(struct placement *placement)
{
	struct slot_pool *best = NULL;
	struct task *chosen = NULL;

	for_each(struct slot_pool, pool, placement->pools) {
		struct task *task = !pool->busy && pool->free > (best ? best->free : 0) ?
					    choose(placement, pool) :
					    NULL;

		if (task) {
			best = pool;
			chosen = task;
		}
	}
	if (!chosen)
		return NULL;
	g_ptr_array_remove(placement->waiting, chosen);
	chosen->pool = best;
	chosen->slots =
		best->one_slot ? 1 : MIN(share(placement, best), chosen->slots_max ?: G_MAXUINT);
	best->free -= chosen->slots;
	return chosen;
}
