/* Whether a container has run out of memory or disk, which would be no fault of the source. */
#pragma once

#include "project/job.h"

/* How much of the engine's disk must be free for each verdict to count. */
#define MEGABYTES_TO_PASS 16
#define MEGABYTES_TO_FAIL 128

/*
 * Ask the job's sandbox, unless that is a guest, and set job->shortage if it is the first. Call
 * this before any container of the job ends. Returns whether there has been one.
 */
bool job__find_shortage(struct job *job, guint64 megabytes_needed);
