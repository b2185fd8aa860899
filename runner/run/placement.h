/* Which task runs where, when, and on how many slots. It only decides, so it can be simulated. */
#pragma once

#include "history/history.h"

/* The CPU slots of one host. */
struct slot_pool {
	const char *only_host; /* its name, if it takes only its own images; else NULL */
	unsigned int slots, free;
	bool one_slot; /* a task takes one slot, however many are free */
	bool busy; /* it cannot start another just now */
	bool lost;
	void *owner;
};

/* Something to be run in one place. */
struct task {
	const char *only_host; /* of its image, likewise */
	struct slot_pool *home; /* has its warm build; may be NULL */
	const struct slot_pool *avoided; /* has failed it; may be NULL */
	double cold, warm; /* the seconds that it should take elsewhere, and at home */
	unsigned int slots_max; /* it can use no more; 0 if it can use any number */
	struct slot_pool *pool; /* once it is placed */
	unsigned int slots;
	void *owner;
};

struct placement {
	GPtrArray *pools;
	GPtrArray *waiting; /* tasks, the longest first */
};

/* Add to those that wait. If it had been placed, its slots are freed. */
void placement__add(struct placement *placement, struct task *task);

/* Raise the estimate of a @task that has not started, which may be waiting already. */
void placement__prefer(struct placement *placement, struct task *task, double cold);

/* Take a task that should start now, and set its pool and slots. NULL if there is none. */
struct task *placement__next(struct placement *placement);

/* Could any but @pool take @task? */
bool placement__has_other(const struct placement *placement, const struct slot_pool *pool,
			  const struct task *task);

void task__release(struct task *task);

/* The part of a build from scratch that a warm one takes. */
#define WARM_FRACTION 0.1

/*
 * Set @task's times from what @cell has taken before. Returns the host that last built it, or
 * NULL.
 */
const char *task__estimate(struct task *task, const struct cell *cell, struct history *history);
