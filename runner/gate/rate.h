/*
 * Whether a commit makes a test fail more often. One try proves little, so the test is repeated
 * until chance is ruled out. docs/gate.md has the rule.
 */
#pragma once

#include "history/flaky.h"
#include "history/symptom.h"
#include "source/series.h"

/* The result of @tries tries of the test at @commit, as its batch number @batch; or NULL. */
typedef const struct cell_summary *rate_runner(void *context, const struct commit *commit,
					       unsigned int batch, unsigned int tries);

struct rate_test {
	const struct symptom *symptom; /* a test or check that failed a try at the tip */
	const struct series *series;
	rate_runner *run;
	void *context;
	/* rate_test__compare_ends() sets these. */
	struct tries base, tip;
};

/* Does the tip fail more often than the base? It is unknown only if the machine had an error. */
enum presence rate_test__compare_ends(struct rate_test *test);

/* After that has said yes: does @commit fail more often than the base, or less than the tip? */
enum presence rate_test__at(const struct rate_test *test, const struct commit *commit);

/* The first batch in which the test fails at @commit, which must be one that has it. */
const struct cell_summary *rate_test__failure(const struct rate_test *test,
					      const struct commit *commit);
