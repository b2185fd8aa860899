/* The ways of tracing a regression, and what they share: runs of commits, and lists of findings. */
#pragma once

#include "gate/gate.h"

#define DOUBT_MACHINE "the machine had an error on the way"
#define DOUBT_HIDDEN "another failure hides it in the commits before"
#define DOUBT_FLAKY "it did not happen again on a second try, so it may be flaky"
#define DOUBT_BASE "the base passed only in an earlier run, and has it too today"
#define DOUBT_CHANCE "it did not fail often enough when it was repeated, so it may be flaky"
#define DOUBT_OUTSIDE "it came in with history that the series merges"

void regression__free(void *data);

void gate__announce_bisection(const struct gate *gate, const char *what);

/* @cell is NULL if it holds for all. */
void gate__add_error(struct gate *gate, const struct commit *commit, const char *cell,
		     const char *text);

/*
 * Add @regression, unless the same fault of the same commit is listed already. This takes its
 * members.
 */
void gate__add_regression(struct gate *gate, struct regression regression);

/* The tests that are regressions in @cell, which a bisection need run alone; NULL for all. */
GPtrArray *gate__tests_in_question(const struct gate *gate, const char *cell);

/* As gate_run__cell(), but only once for the same arguments. An error is added to the gate's. */
const struct cell_summary *gate__run(struct gate *gate, const struct commit *commit,
				     const char *cell, enum depth depth, const GPtrArray *tests,
				     unsigned int repeat);

/* Of @commit in @cell, with the tests that are in question there. */
const struct cell_summary *gate__summary_of(struct gate *gate, const struct commit *commit,
					    const char *cell, enum depth depth);

const char *regression__doubt(const struct regression *regression);

bool cell_summary__fails(const struct cell_summary *cell_summary,
			 const struct result_summary *like);

/* The one of @names that is quickest to run: LTO takes minutes, and a guest longer. */
const char *gate__quickest_cell(const struct gate *gate, const GPtrArray *names);

/* bisect.c */

typedef enum presence bisect_test(void *context, const struct commit *commit);

/*
 * From the commit @bad, go back to a commit that has the failure while none of its parents does.
 * Every parent is tested, since a series may break something and then fix it. Returns that commit,
 * preceded by any ancestors that gave no answer and so might be the first bad one.
 */
GPtrArray *bisect(const struct series *series, const struct commit *bad, bisect_test *test,
		  void *context);

/* rate.c */

/* Judge each test or check that failed a try at the tip, even if a later try passed. */
void rate__judge(struct gate *gate);

/* The cells in which @test failed a try at the tip, and did not fail them all on the base. */
GPtrArray *rate__find_cells(const struct gate *gate, const struct result_summary *test);

/* differences.c */

/* Fill gate->differences, and add the regressions and errors among them to the gate's. */
void differences__find(struct gate *gate);
void blamed_difference__free(void *blamed);
