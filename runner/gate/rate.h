/*
 * Whether a commit makes a test fail more often. One try proves little, so the test is repeated
 * until chance is ruled out. docs/gate.md has the rule.
 */
#pragma once

#include "gate/gate.h"

/* Judge each test or check that failed a try at the tip, even if a later try passed. */
void rate__judge(struct gate *gate);

/* The cells in which that judges @test: the tip failed a try, and the base did not fail them all.
 */
GPtrArray *rate__find_cells(const struct gate *gate, const struct result_summary *test);
