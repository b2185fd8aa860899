/* Which results are taken from the cache, and which are put there. */
#pragma once

#include "run/worker.h"
#include "store/run.h"

/* Returns the cached record of @step, and copies its log to @log_path; or returns NULL. */
struct record *result_cache__find(const struct worker *worker, const struct step *step,
				  struct earlier earlier, const char *log_path);

/*
 * The cached records of the build @step and of its test steps, in the plan's order. There are none
 * if any of those steps must run, since it needs the binary; or if the cell's stored build is of
 * another source.
 */
GPtrArray *result_cache__find_build_and_tests(const struct worker *worker, const struct run *run,
					      const struct step *step);

/*
 * The cached record of the test @step for that @binary, though not all of its results are reusable;
 * or NULL. *@log is set to its log.
 */
struct record *result_cache__find_partial(const struct worker *worker, const struct step *step,
					  struct earlier earlier, const char *binary, GBytes **log);

/* Compare the new @record with the cached one, and let it take that one's place if it may. */
void result_cache__store(const struct worker *worker, const struct step *step,
			 struct earlier earlier, struct record *record, const char *log_path);
