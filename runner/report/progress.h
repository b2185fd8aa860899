/* A run in progress, on stderr: a line for each finished step, and what is under way. */
#pragma once

#include "store/run.h"

struct progress;

struct progress *progress__new(const struct run *run);
void progress__free(struct progress *progress);

void progress__started(struct progress *progress, const struct step *step);
/* Once the run has the step's record. */
void progress__finished(struct progress *progress, const struct step *step);
void progress__draw(struct progress *progress);
