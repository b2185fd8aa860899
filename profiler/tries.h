/* The tries of a test: running them, and the verdict that they give together. */
#pragma once

#include "profiler/test_session.h"

/* Does the row @id give the verdict of @test? A suite that is left out gets one row in all. */
bool test_id__covers(const char *id, const struct result *test);

/* Run "perf test @filter" for the sake of the tests @due, which may be a @whole suite. */
void tries__run_filter(struct test_session *session, const char *filter, GPtrArray *due,
		       bool whole);
void tries__run_test(struct test_session *session, struct result *test);

/* Add to @test the one try of @result, which attempts__run() has returned. */
void tries__add(struct test_session *session, struct result *test, const struct result *result);

/* Give each of @tests its last tries, with no other sandbox at work. */
void tries__settle(struct test_session *session, const GPtrArray *tests);

/* Move @tests to the job's record. One that has had no try gets the reason for that. */
void tries__record(struct test_session *session, const GPtrArray *tests);

/* The same for a @test that has its verdict without being run. */
void test_session__add_result(struct test_session *session, struct result *test);
