#include "history/flaky.h"

#define RUNS 30 /* of each cell */

/* The chance that a change is only luck. It is low, since each night looks at many histories. */
#define CHANCE_MAX 0.005

static void add_tries(struct tries *tries, const struct result_summary *result)
{
	tries->all += result->passes + result->failures;
	tries->failed += result->failures;
}

/* Those of the cell's latest results in which its tests really ran. */
static GPtrArray *recent_runs(const struct cell_summary *cell_summary, struct history *history)
{
	GPtrArray *cell_list = g_ptr_array_new();
	const char *cell = cell_summary->cell;

	for (unsigned int at = 0, seen = 0; cell_summary && seen++ < RUNS;
	     cell_summary = history__next(history, cell, &at)) {
		if (cell_summary->tested)
			g_ptr_array_add(cell_list, (void *)cell_summary);
	}
	return cell_list;
}

static void flaky_test__free(void *test)
{
	g_ptr_array_unref(((struct flaky_test *)test)->cells);
	g_free(test);
}

static void count(GHashTable *by_key, GPtrArray *tests, const struct result_summary *result,
		  const GPtrArray *cell_list, const struct summary *latest)
{
	const char *cell = ((const struct cell_summary *)cell_list->pdata[0])->cell;
	struct flaky_test *test = g_hash_table_lookup(by_key, result->key);

	if (!test) {
		test = g_new(struct flaky_test, 1);
		*test = (struct flaky_test){ .name = result->name, .cells = strings__new(NULL) };
		g_hash_table_insert(by_key, (char *)result->key, test);
		g_ptr_array_add(tests, test);
	}
	if (strings__has(test->cells, cell))
		return;
	strings__add(test->cells, cell);
	for_each(const struct cell_summary, cell_summary, cell_list) {
		const struct result_summary *same = cell_summary__find(cell_summary, result->key);

		if (!same)
			continue;
		test->runs += same->passes || same->failures;
		test->flaky_runs += result_summary__varied(same);
		test->is_flaky_now |= cell_summary->run == latest && result_summary__varied(same);
		add_tries(&test->tries, same);
	}
}

GPtrArray *flaky_tests__find(const struct summary *run, struct history *history)
{
	g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *tests = g_ptr_array_new_with_free_func(flaky_test__free);

	for (unsigned int i = 0; i < run->cell_list->len; i++) {
		g_autoptr(GPtrArray) cell_list = recent_runs(summary__cell_at(run, i), history);

		for_each(const struct cell_summary, cell_summary, cell_list) {
			if (!cell_summary->flaky)
				continue;
			for_each_result(result, cell_summary) {
				if (result_summary__varied(result))
					count(by_key, tests, result, cell_list, run);
			}
		}
	}
	return tests;
}

static double log_choose(double n, double k)
{
	int sign;

	return lgamma_r(n + 1, &sign) - lgamma_r(k + 1, &sign) - lgamma_r(n - k + 1, &sign);
}

/* Fisher's exact test: with equal rates, how likely is @bad to get this many of the failures? */
bool tries__fail_more(struct tries bad, struct tries good)
{
	unsigned int failed = good.failed + bad.failed;
	double sum = 0;

	for (unsigned int share = bad.failed; share <= MIN(failed, bad.all); share++)
		sum += exp(log_choose(bad.all, share) + log_choose(good.all, failed - share) -
			   log_choose(good.all + bad.all, failed));
	return sum < CHANCE_MAX;
}

/* Look for the change at each point of @results from @first on. They have the latest first. */
static bool find_change(const GPtrArray *results, unsigned int first, struct tries *before,
			struct tries *now)
{
	*now = (struct tries){ 0 };
	for (unsigned int last = first; last + 1 < results->len; last++) {
		add_tries(now, results->pdata[last]);
		*before = (struct tries){ 0 };
		for (unsigned int i = last + 1; i < results->len; i++)
			add_tries(before, results->pdata[i]);
		if (before->failed * 4 <= before->all && now->failed * 2 >= now->all &&
		    tries__fail_more(*now, *before))
			return true;
	}
	return false;
}

bool flaky__got_worse(const struct cell_summary *cell, const struct result_summary *result,
		      struct history *history, struct tries *before, struct tries *now)
{
	g_autoptr(GPtrArray) results = g_ptr_array_new();
	const struct cell_summary *was;
	bool varied = result_summary__varied(result);

	g_ptr_array_add(results, (void *)result);
	for (unsigned int at = 0, seen = 1;
	     seen++ < RUNS && (was = history__previous(history, cell->cell, &at));) {
		const struct result_summary *same = cell_summary__find(was, result->key);

		if (same && (same->passes || same->failures))
			g_ptr_array_add(results, (void *)same);
		varied |= same && result_summary__varied(same);
	}
	/* A test that was never flaky has only broken, which is a new failure. */
	return varied && result->failures && !find_change(results, 1, before, now) &&
	       find_change(results, 0, before, now);
}
