/* A run in progress, on stderr: a line for each finished step, and what is under way. */
#pragma once

#include "store/run.h"

struct progress;

/* A "dm check" makes many runs, which all show its own clock and counter. */
struct stage {
	gint64 started; /* the check, by the monotonic clock */
	unsigned int number, count;
};

/* Print "[2/6 1:42] MESSAGE". */
void stage__say(const struct stage *stage, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* @stage may be NULL. */
struct progress *progress__new(const struct run *run, const struct stage *stage);
void progress__free(struct progress *progress);

void progress__started(struct progress *progress, const struct step *step);
/* Once the run has the step's record. */
void progress__finished(struct progress *progress, const struct step *step);
void progress__draw(struct progress *progress);
