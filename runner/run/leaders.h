/* A cell's leader is the first build of its kind in a run, whose actions will be hits for it. */
#pragma once

#include "run/worker.h"

/* The build that should run before @build, or NULL. */
const struct step *leaders__find(const struct worker *worker, const struct step *build,
				 unsigned int slots);

/* Is it worth leaving slots idle to wait for that one? It is unless @build can be replayed. */
bool leaders__is_worth_waiting(const struct worker *worker, const struct step *build);

/* The build whose hits are to be audited today, or NULL if none of @plan's has a leader. */
const struct step *leaders__audited(const struct plan *plan);
