/* Which matrix a run uses. One from the code under test counts only if -m names it. */
#pragma once

#include "run/options.h"
#include "source/series.h"

/*
 * The matrix for a run with @options, or for a check of @series if that is not NULL. The results
 * of @call go to ./results only if ./matrix.json is the user's own. Without a @series, @call may
 * be NULL.
 */
struct matrix *rules__load(const struct run_options *options, const struct series *series,
			   struct invocation *call, GError **error);

/* Is there a ./matrix.json of the user's own? One in the folder @source, if not NULL, is not. */
bool rules__are_here(const char *source);

/* The project that builds a source: perf, unless it @is_command. */
const struct project *project_for(bool is_command);

/* The matrix at @path. If that is NULL: the user's own, or else the shipped one. */
struct matrix *load_matrix(const char *path, GError **error);
