/* Starts the container or guest of a step, has the project work in it, and stops it. */
#pragma once

#include "run/worker.h"

/* Each leaves its verdict in the job's record. */
void place__build(const struct worker *worker, struct job *job, struct cached_make *make);
void place__test(const struct worker *worker, const struct step *step, struct test_job *tests);
