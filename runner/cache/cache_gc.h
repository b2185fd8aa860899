/* Keeping the cache within its limit. What was used least recently goes first. */
#pragma once

#include "util/util.h"

struct cache_gc {
	const char *cache;
	guint64 limit;
	gint64 since; /* the real time from which an entry that is touched counts as this run's */
	bool thorough; /* look at each action and blob, even if few are new */
};

struct gc_result {
	guint64 freed, left;
	bool alone; /* if not, only builds, their files and results were counted, or removed */
};

/* During a run: remove builds, actions and blobs if they alone are well over the limit. */
void cache_gc__trim(const struct cache_gc *gc);

/* Remove what is of no more use, and then what is over the limit. This calls cache__claim(). */
struct gc_result cache_gc__run(const struct cache_gc *gc);
