/* A test step under way: what the suite and the checks share. */
#pragma once

#include "profiler/needs.h"
#include "profiler/perf.h"

/* A writable stand-in for tools/perf, where "perf test" looks for its shell tests. */
#define TEST_DIR WORK_DIR "/perf"

struct session {
	struct job *job;
	args_t *env; /* for every command */
	struct needs needs;
};

/* Run the tests of "perf test" that the cell wants, and add them to the record. */
void suite__run(struct session *session);

/* Likewise dm's own checks. */
void checks__run(struct session *session);
