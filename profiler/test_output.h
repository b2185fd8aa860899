/*
 * What a test printed, and what that shows: perf itself seldom says why a test failed or skipped,
 * and many tests fail where they should skip. Such a failure becomes a Skip only if:
 *
 * - the need is missing, and perf, libc or the shell has printed a refusal of it;
 * - each part of the test that failed has such a refusal of its own;
 * - the test ends with a refusal or its consequence, or all went well after the refusal;
 * - nothing shows a crash, a hang or a wrong value; and
 * - for a refused system call, refusals.h confirms that, unless known.json vouches for it.
 *
 * A complaint about a tool counts only if tools.h has found that tool absent or unfit. The test is
 * then a Skip even if perf says Ok, since a script that seeks a fault with a broken tool finds
 * none.
 */
#pragma once

#include "model/record.h"
#include "profiler/known.h"

struct test_output {
	GString *text; /* NULL if there was none */
	bool cut; /* its start was dropped */
	char *crash; /* how the test died, or NULL */
};

/* What it takes for a Skip to stand, if only a message of the test's has excused its failure. */
struct claim {
	need_set needs; /* that the message stands for; 0 if there is no claim */
	bool is_last; /* the test said nothing of any later step */
};

/* How the reason of a test starts if it printed nothing of use. */
#define NO_REASON "perf gave no reason"

void test_output__feed(struct test_output *output, const char *line);
void test_output__clear(struct test_output *output);

/*
 * Give @test its verdict. perf has given it @status, and perhaps a @reason. @exceptions are the
 * test's own.
 */
struct claim test_output__judge(const struct test_output *output, struct result *test,
				enum status status, const char *reason, const struct needs *needs,
				const GPtrArray *exceptions);

/* Did a test that dm has killed show a crash, a wrong value or a failed step before that? */
bool test_output__shows_fault(const struct test_output *output, const struct needs *needs);
