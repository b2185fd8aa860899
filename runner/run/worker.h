/* Carries out a plan's steps on this host. */
#pragma once

#include "cache/cache_gc.h"
#include "cache/key.h"
#include "project/project.h"
#include "store/run.h"

struct worker {
	/* The same for any number of runs. */
	const struct project *project;
	struct engine *engine;
	const char *cache;
	const char *throwaway; /* where untrusted runs keep builds for each other; may be NULL */
	struct cache_gc gc;
	bool verbose;
	struct key_base key_base; /* worker__measure() sets it */
	/* The caller may set this for each run. */
	const struct step *audited; /* a build that is made twice, with a donor and without */
	const char *old_build; /* the folder of one over which make is to run, unaided */
	/* worker__start() sets the rest. */
	const struct plan *plan;
	const char *run_id;
	char *scratch; /* holds each cell's output until its last step is done */
	char *stamp; /* of the source, by which a later change to it shows */
	GHashTable *sound_snapshots; /* the names of earlier ones that have been checked */
	struct build_state *build_state; /* by the index of a build step */
};

void worker__measure(struct worker *worker);

/* Get ready for the steps of @run that have no record. */
void worker__start(struct worker *worker, const struct run *run);

/* If the run is @resumable, what it has built but not yet tested is left for that. */
void worker__stop(struct worker *worker, bool resumable);

/* Where the coverage @cell of @plan keeps its map in @cache. */
char *worker__map_path(const struct worker *worker, const struct plan *plan,
		       const struct cell *cell, const char *cache);

/* The record of a step that its plan says cannot be run, or NULL. */
struct record *worker__skip_step(const struct step *step);

/*
 * Run @step, which comes after those that gave the @earlier records, with its log at @log_path.
 * NULL if it was interrupted. Steps may run at once, in threads.
 */
struct record *worker__run(const struct worker *worker, const struct step *step,
			   struct earlier earlier, unsigned int slots, const char *log_path);
