/* Carries out one step of a plan on this host. */
#pragma once

#include "run/worker.h"

/* The record of a step that its plan says cannot be run, or NULL. */
struct record *step__skip(const struct step *step);

/*
 * Run @step, which comes after those that gave the @earlier records, with its log at @log_path.
 * NULL if it was interrupted. Steps may run at once, in threads.
 */
struct record *step__run(const struct worker *worker, const struct step *step,
			 struct earlier earlier, unsigned int slots, const char *log_path);
