/* Finding the run that "dm run --resume" is to finish, and what it needs. */
#pragma once

#include "history/summary.h"
#include "run/planner.h"

/*
 * Take up the latest run of the label that is unfinished or has errors, and that no dm is at work
 * on. @planner gets all but a plan. NULL, and no error, if there is no such run.
 */
struct run *resume(struct planner *planner, const struct run_options *options,
		   const struct invocation *call, gint64 started, GError **error);
