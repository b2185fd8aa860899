/* One step's work in several sandboxes at once. */
#pragma once

#include "project/test_job.h"

typedef void lane_work(struct job *job, void *data);

/*
 * Call @work in up to @count threads, each with a copy of the job that has its own sandbox, log and
 * record. What it logs reaches the job's log a section at a time; of its record only a failure is
 * kept. The first has the job's own sandbox. Any other may fail to start or be lost, so @work must
 * take tasks from a common queue, and the caller must see afterwards that each was done.
 */
void test_job__run_lanes(struct test_job *tests, unsigned int count, lane_work *work, void *data);
