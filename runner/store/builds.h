/* The output of each cell's latest build, kept in the cache for "dm shell". */
#pragma once

#include "model/plan.h"

struct kept_build {
	char *output;
	char *image_id;
	char *snapshot;
};

/* The output folder in a build's folder @dir. */
char *builds__output(const char *dir);

/* Move @dir into the cache, in place of @cell's last. No result depends on this, so it may fail. */
void builds__keep(const char *cache, const char *dir, const struct plan *plan,
		  const struct cell *cell);

bool builds__find(const char *cache, const char *cell_name, struct kept_build *build);
void kept_build__clear(struct kept_build *build);
typedef struct kept_build kept_build_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(kept_build_t, kept_build__clear)
