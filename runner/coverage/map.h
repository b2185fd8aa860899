/*
 * What a coverage build holds, and which suites of tests run which of its functions. A map is JSON:
 *
 *   objects  for each object, by the path of its .gcno file: a "digest" or null, whether it
 *            "exports_data", and its "functions", each as [name, file, first line, last line]
 *   suites   a list of those that were run, each with a "name", a "status" and a "test" of its own
 *   reach    for each function that ran, by name: a "0" or "1" for each suite
 *   lines    for each changed file: those of its lines that have code, each with its enum line_run
 *   binary   a digest of the program
 *
 * Files are named from the top of the source.
 */
#pragma once

#include "model/record.h"

/* With this in its environment, a program leaves no counts in the build's output. */
#define COVERAGE_DISCARD "GCOV_PREFIX=/tmp/unused-counts"

/* What a test of @result is to have in its environment, so that its counts are kept apart. */
void coverage__add_environment(GPtrArray *env, const struct result *result);

/*
 * The map of the build in @output. @tested, which may be NULL, is the record of a test step whose
 * work folder is @work. @changed_lines is as in a plan, and may be NULL.
 */
json_t *coverage_map__read(const char *output, const char *work, const struct record *tested,
			   const json_t *changed_lines, GError **error);

/* Where the map is kept that has the @key of its test step. */
char *coverage_map__path(const char *cache, const char *key);

/* Of a file's member of "lines": that of @line, or NULL if it has no counter. */
const json_t *coverage__counter(const json_t *counters, const json_t *line);

/* "3043 of 8009 functions ran, in 171 suites" */
char *coverage_map__describe(const json_t *map);

enum map_function {
	FUNCTION_NAME,
	FUNCTION_FILE,
	FUNCTION_FIRST,
	FUNCTION_LAST,
};
