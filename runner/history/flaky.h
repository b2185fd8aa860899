/* How often tests fail, over all their tries in recent runs. */
#pragma once

#include "history/history.h"

struct tries {
	unsigned int all, failed;
};

/* Is it beyond chance that @bad has a higher rate of failure than @good? */
bool tries__fail_more(struct tries bad, struct tries good);

/* A test that has both passed and failed within a run. */
struct flaky_test {
	const char *name;
	unsigned int flaky_runs, runs;
	bool is_flaky_now; /* in the latest of them */
	struct tries tries;
	GPtrArray *cells;
};

/* Those of @run and its recent history. They borrow from both. */
GPtrArray *flaky_tests__find(const struct summary *run, struct history *history);

/*
 * Has the test @result of @cell gone from rarely failing to mostly failing, in a way that its
 * history did not yet show? If so, @before and @now get its tries on each side of the change.
 */
bool flaky__got_worse(const struct cell_summary *cell, const struct result_summary *result,
		      struct history *history, struct tries *before, struct tries *now);
