/* What the steps of a plan share on this host. */
#pragma once

#include "cache/build_store.h"
#include "cache/cache_gc.h"
#include "cache/key.h"
#include "project/project.h"
#include "store/run.h"

/* A build, as this worker has it. */
struct build_state {
	GMutex lock;
	int due; /* how many of its test steps have yet to end */
	bool ready; /* its output is in the scratch folder */
};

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
	const struct step *audited; /* a build that is made twice, with hits and without */
	const struct build_info *old_build; /* one over whose output a plain make is to run */
	bool cleans; /* that make is "make clean" */
	/* worker__start() sets the rest. */
	const struct plan *plan;
	const char *run_id;
	char *scratch; /* holds each cell's output until its last step is done */
	char *stamp; /* of the source, by which a later change to it shows */
	GTree **source_manifest; /* made at its first use */
	struct build_state *build_state; /* by the index of a build step */
};

void worker__measure(struct worker *worker);

/* Get ready for the steps of @run that have no record. */
void worker__start(struct worker *worker, const struct run *run);

/* If the run is @resumable, its source stays in the cache for that. */
void worker__stop(struct worker *worker, bool resumable);

/* An untrusted run reads the cache, but adds only to a folder that is thrown away. */
struct disk_cache worker__disk_cache(const struct worker *worker);

/* It belongs to the worker. */
GTree *worker__source_manifest(const struct worker *worker);

/* If the cache has changed since the run began, or is full, make @job an error and return false. */
bool worker__check_cache(const struct worker *worker, struct job *job);
