/* Which cells of a run take files from which. docs/cache.md says what they can take. */
#pragma once

#include "run/worker.h"

/* Two cells can share objects only if this is the same for both. */
char *sharing__toolchain(const struct cell *cell);

/*
 * The folder of the best build for @cell to take files from, or NULL. It may be @failed, where the
 * cell's own failed build is if it has one. Unless the cell is @cold, and so has no build to start
 * from, another cell's is of use only if that is of the same source.
 */
char *sharing__choose_donor(const struct worker *worker, const struct cell *cell,
			    const char *failed, bool cold);

/* The build that @build should wait for, so as to have it as its donor; or NULL. */
const struct step *sharing__leader(const struct worker *worker, const struct step *build,
				   unsigned int slots);

/* The build whose sharing is to be audited today, or NULL if none of @plan's has a leader. */
const struct step *sharing__audited(const struct plan *plan);
