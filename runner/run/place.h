/* Starts the container or guest of a step, has the project work in it, and stops it. */
#pragma once

#include "run/worker.h"

/* The verdict is left in the record of @job. */
void place__run(const struct worker *worker, const struct step *step, struct job *job);
