/* A build as a developer does it: make alone, over the output of an older source. */
#pragma once

#include "run/worker.h"

/* Build in the new folder @dir, over a copy of worker->old_build. */
void plain_make__run(const struct worker *worker, struct job *job, const char *dir);
