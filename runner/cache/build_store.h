/*
 * Each cell's latest build, to build on and for "dm shell". A dm moves one out of the cache while
 * it works on it, so no other sees it half done, even if this one is killed.
 */
#pragma once

#include "model/plan.h"

/* In a build's folder. */
#define BUILD_OUTPUT "output"
#define BUILD_TRACE "trace"
/* In one that failed or cannot be built on: the last one that passed, whole. */
#define BUILD_LAST_GOOD "good"
/* In one that passed: the builds before its last small change and its last large one, in part. */
#define BUILD_PREVIOUS "previous"
#define BUILD_BRANCH "branch"

struct build_info {
	char *image_id;
	char *snapshot;
	char *build_key; /* its key; NULL if it cannot be built on */
	char *result; /* the key of its step */
	char *dm_digest; /* of the dm that made it */
	char *stamp; /* of its output, by which any later change to that shows */
	char *origin; /* the id of the run that made it */
	char *command; /* a digest of its make command; may be NULL */
	json_t *record; /* NULL unless it passed */
	guint64 bytes;
	/* By these it is chosen as a donor. */
	char *cell; /* its name */
	char *share_key; /* NULL if it cannot be one */
	char *toolchain; /* its compiler, and whether that had LTO */
	unsigned int arguments; /* how many its make had */
};

/* Of the build in @dir. */
bool build_info__read(struct build_info *info, const char *dir);
bool build_info__write(const struct build_info *info, const char *dir);
void build_info__clear(struct build_info *info);
typedef struct build_info build_info_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(build_info_t, build_info__clear)

/* Where the build of the cell called @name is kept, if it is. */
char *build_store__dir(const char *cache, const char *name);

/* Move that build to @dir, or only copy it there. */
bool build_store__take(const char *cache, const char *name, const char *dir, bool copy);

/* Move @dir into the cache, unless the cell has a build there. No result depends on this. */
void build_store__keep(const char *cache, const char *name, const char *dir);
