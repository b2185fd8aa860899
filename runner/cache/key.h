/* Digests of all that can change a build, or the results of its tests. */
#pragma once

#include "model/plan.h"
#include "sandbox/engine.h"

/* The parts that all of a run's steps share. */
struct key_base {
	char *dm_digest, *mounts; /* as in struct plan */
	char *kernel; /* its release, as it is */
	char *builds, *tests; /* digests of what this host brings to each */
	bool builds_run_tests; /* set by the caller: then what tests may do counts for builds too */
};

/* @shipped are the folders of dm's own files that steps use. */
void key_base__measure(struct key_base *key_base, const struct engine *engine,
		       const char *const *shipped);
void key_base__clear(struct key_base *key_base);

/*
 * The key of how @cell is built, whatever the source. It is the same for two versions of dm that
 * trace builds alike, so that one can build on the other's. Their results have different keys.
 */
char *key__build(const struct key_base *key_base, const struct plan *plan, const struct cell *cell);

/* What the keys of all actions in the image of @cell have in common. */
char *key__actions(const struct key_base *key_base, const struct cell *cell);

/*
 * The key of @step's result. @source_id identifies the source, as in struct record. @binary is the
 * digest of the binary that a test step runs, and NULL for a build.
 */
char *key__step(const struct key_base *key_base, const struct plan *plan, const struct step *step,
		const char *source_id, const char *binary);
