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

/* Build into the job's output, which does not exist yet. This may replace the job's record. */
void build_step__run(const struct worker *worker, struct job *job);

/* Make the new folder @output that of the build which gave @record, if the cache has all of it. */
bool build_step__restore(const struct worker *worker, const struct step *build,
			 const struct record *record, const char *output);

/* A digest of the program in @output that tests run, or NULL if there is none. */
char *build_step__digest_binary(const struct worker *worker, const char *output);

/* Each leaves its verdict in the job's record. */
void place__build(const struct worker *worker, struct job *job, struct cached_make *make);
void place__test(const struct worker *worker, const struct step *step, struct test_job *tests);

/* Build over a copy of the output of worker->old_build. */
void plain_make__run(const struct worker *worker, struct job *job);
