/* A cell's build: what it may reuse, and what is kept of it. */
#pragma once

#include "run/worker.h"

/* Build into the job's output, which does not exist yet. This may replace the job's record. */
void build_step__run(const struct worker *worker, struct job *job);

/* Make the new folder @output that of the build which gave @record, if the cache has all of it. */
bool build_step__restore(const struct worker *worker, const struct step *build,
			 const struct record *record, const char *output);

/* A digest of the program in @output that tests run, or NULL if there is none. */
char *build_step__digest_binary(const struct worker *worker, const char *output);
