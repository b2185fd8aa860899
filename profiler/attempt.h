/* One call of "perf test", under watch. */
#pragma once

#include "profiler/test_session.h"

/* Make TEST_DIR, unless it is there: a panic takes it away. If that fails, so does the step. */
bool test_session__prepare_dir(struct test_session *session);

/*
 * Run @argv and return a result with one try for each test that it ran, in order. A test that hangs
 * is killed. If that, or a crash, ends perf itself, the test that had begun is blamed; if none had,
 * the first of the tests @due that has no verdict; and if @due is NULL, the step.
 */
GPtrArray *attempts__run(struct test_session *session, const char *const *argv,
			 const GPtrArray *due);
