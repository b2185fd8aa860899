/*
 * The earlier runs that a run is compared with: the trusted ones in the same folder, with the same
 * project and label.
 */
#pragma once

#include "history/summary.h"

struct history;

/* They are read as they are asked for. */
struct history *history__before(const struct summary *run);

/*
 * The history of a stored run; for a "dm check" that is only its base. If @old is not NULL, it is
 * the only previous run. This takes @old.
 */
struct history *history__of(const struct run *run, const struct summary *summary,
			    struct summary *old);

void history__free(struct history *history);
typedef struct history history_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(history_t, history__free)

/* The latest first. NULL past the last. */
const struct summary *history__at(struct history *history, unsigned int index);

/* The next summary of @cell from the run at *@index, which is left past it; or NULL. */
const struct cell_summary *history__next(struct history *history, const char *cell,
					 unsigned int *index);

/* The same, among those that count as previous results. */
const struct cell_summary *history__previous(struct history *history, const char *cell,
					     unsigned int *index);
