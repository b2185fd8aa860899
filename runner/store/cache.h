/* The cache's snapshots of sources, and each cell's latest build, which is kept for "dm shell". */
#pragma once

#include "model/plan.h"

/* The folder of the snapshot called @snapshot. */
char *cache__source_dir(const char *cache, const char *snapshot);

struct kept_build {
	char *output;
	char *image_id;
	char *snapshot;
};

/* The output folder in a build's folder @dir. */
char *cache__build_output(const char *dir);

/* Move @dir into the cache, in place of @cell's last. No result depends on this, so it may fail. */
void cache__keep_build(const char *cache, const char *dir, const struct plan *plan,
		       const struct cell *cell);

bool cache__find_build(const char *cache, const char *cell_name, struct kept_build *build);
void kept_build__clear(struct kept_build *build);
typedef struct kept_build kept_build_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(kept_build_t, kept_build__clear)
