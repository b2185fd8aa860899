/* Which actions of a traced build another source would change. */
#pragma once

#include "cache/trace.h"

/* How much the source has changed, from least to most. */
enum source_change {
	SOURCE_CHANGE_NONE,
	SOURCE_CHANGE_CONTENTS,
	SOURCE_CHANGE_NAMES, /* a file has come or gone, or has another mode */
	SOURCE_CHANGE_UNKNOWN, /* the trace cannot say what depends on it */
};

/*
 * Mark the actions that the snapshot in @to makes stale; @trace was of the one in @from. The paths
 * in which those differ are added to @changed.
 */
enum source_change stale__mark(struct trace *trace, const char *from, const char *to,
			       GPtrArray *changed);
