/* A test step, as a project sees it. */
#pragma once

#include "cache/last_results.h"
#include "project/job.h"

struct test_job {
	struct job *job;
	struct sandbox *toolchain; /* the job's own or, for a guest, a container beside it */
	const char *headers; /* the host's path of HEADERS_DIR, in a guest that has it; else NULL */
	unsigned int timeout; /* of each test */
	bool emulated; /* it is in a guest without KVM */
	const struct record *built;
	const struct record *followed; /* what ran there is left out here; may be NULL */
	const struct record *cached; /* of the same tests of the same binary; may be NULL */
	GBytes *cached_log;
	const json_t *last_results; /* for last_results__find() */
	bool stopped; /* by --fail-fast, so the remaining tests and checks are not run */
};

/* If @result, which is from the cached record, is reusable, add a copy of it and its output. */
bool test_job__reuse_result(struct test_job *tests, const struct result *result);

/* If @result is among the plan's unasked ones, make it a Skip that says so. */
bool test_job__skip_unasked(const struct test_job *tests, struct result *result);

/* In the run of a series' tip, tell the user at once that @result has failed its first try. */
void job__print_failure(const struct job *job, const struct result *result);

/* The reason of each test and check that a job which has stopped did not get to. */
#define NOT_REACHED "not run: --fail-fast stopped the step"

/* Is @result a failure that is not expected, in a run with --fail-fast? */
bool job__would_stop_at(const struct job *job, const struct result *result);

/* If so, fail the step, so that its results are neither cached nor taken for a whole suite's. */
void test_job__stop_if_failed(struct test_job *tests, const struct result *result);

typedef void sandbox_work(struct job *job, void *data);

/*
 * Call @work in up to @count threads, each with a copy of the job that has its own sandbox, log and
 * record. What it logs reaches the job's log a section at a time; of its record only a failure is
 * kept. The first has the job's own sandbox. Any other may fail to start or be lost, so @work must
 * take tasks from a common queue, and the caller must see afterwards that each was done.
 */
void test_job__run_in_sandboxes(struct test_job *tests, unsigned int count, sandbox_work *work,
				void *data);
