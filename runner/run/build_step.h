/* A cell's build: what it starts from, and what is kept of it. */
#pragma once

#include "run/worker.h"

/* Where the @build is made, and stays until its tests are done. */
char *build_step__dir(const struct worker *worker, const struct step *build);

/* Build in the new folder @dir, which has the job's output. It may replace the job's record. */
void build_step__run(const struct worker *worker, struct job *job, const char *dir);

/* Does @dir hold a build that passed, and that has not been changed since? */
bool build_step__is_whole(const char *dir);

/* A digest of the program in @output that tests run, or NULL if there is none. */
char *build_step__digest_binary(const struct worker *worker, const char *output);

/* Mark the build in @dir as one that is neither to be tested nor built on. */
void build_step__invalidate(const char *dir);

/* Put the build in @dir in the cache, if it may be kept and there is room; else remove it. */
void build_step__keep(const struct worker *worker, const struct cell *cell, const char *dir);
