/* Which changed lines the tests run, in a build with "gcc --coverage". */
#pragma once

#include "sandbox/container.h"
#include "sandbox/sandbox.h"

/* The first whose gcov writes JSON. */
#define GCOV_OLDEST_GCC "9"

/* The programs of such a build need these in their environment. */
#define GCOV_COUNTS WORK_DIR "/counts"
#define GCOV_ENVIRONMENT "GCOV_PREFIX=" GCOV_COUNTS, "GCOV_ERROR_FILE=/dev/null"

enum line_run {
	LINE_NOT_RUN,
	LINE_PARTLY_RUN, /* as "a && b" is, if a was always false */
	LINE_RUN,
};

/*
 * Call these before and after the tests. @work is the host's path of WORK_DIR, and @changed is as a
 * plan's changed_lines. The counts have an object for each changed file that has code, with the
 * enum line_run of each line that has a counter.
 */
bool gcov__prepare(struct sandbox *sandbox, const char *work, json_t *changed, GError **error);
json_t *gcov__count(struct sandbox *sandbox, const char *work, const json_t *changed,
		    GError **error);

/* Add one object's @report, as "gcov --json-format" prints it. The code under test may forge it. */
void gcov__add_report(json_t *counts, const json_t *report, const json_t *changed);

/* Of a file's member of the counts: that of @line, or NULL if it has no counter. */
const json_t *gcov__counter(const json_t *counters, json_int_t line);
