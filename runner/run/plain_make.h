/* A build as a developer does it: make alone, over the output of an older source. */
#pragma once

#include "run/worker.h"

/* Build over a copy of the output of worker->old_build. */
void plain_make__run(const struct worker *worker, struct job *job);
