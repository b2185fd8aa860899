/*
 * An offer lets the tracer copy an action's files from an earlier build instead of running it. The
 * tracer checks the offer's conditions as the action starts, and dm checks the rest afterwards.
 */
#pragma once

#include "cache/trace.h"

/* Write to @work an offer for each fit action of the cell's @old build, whose output @before lists.
 */
void offers__stage_old(const struct trace *old, GTree *before, const char *work);

/* The same for another cell's build. */
void offers__stage_donor(const struct trace *donor, GTree *listing, const char *work);

/*
 * Returns false if a restored action of @trace might have behaved differently had it run: it would
 * have found a file that is not in @old, or a new or changed link. @after lists @output.
 */
bool offers__no_new_inputs(const struct trace *trace, const struct trace *old, GTree *after,
			   const char *output, const char *old_output);

/*
 * For a build that finished: returns false if a restored action used a link or folder that is now
 * gone.
 */
bool offers__no_lost_inputs(const struct trace *trace, GTree *before, GTree *after);
