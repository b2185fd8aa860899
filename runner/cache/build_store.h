/* What the cache keeps of each cell's builds: a small file that names entries of the disk cache. */
#pragma once

#include "cache/folder.h"

enum kept_build {
	BUILD_LATEST, /* whatever its verdict, for "dm shell" */
	BUILD_GOOD, /* the last that passed and can be replayed */
};

struct build_info {
	char *image_id;
	char *snapshot;
	char *origin; /* the id of the run that made it */
	char *result; /* the key of its step; NULL if it failed, or was not stored whole */
	char *binary; /* as in its record */
	unsigned int uid, gid; /* of its files */
	/* These are names of blobs. Each may be NULL. */
	char *output; /* a manifest */
	char *entries; /* all that it needs of the disk cache, so that gc keeps those */
	char *build_key;
	/* These are NULL unless it can be replayed. */
	char *source, *commands;
	char *make; /* a digest of its command line */
	char *races; /* as JSON */
};

bool build_info__read(struct build_info *info, const char *path);
bool build_info__write(const struct build_info *info, const char *path);
void build_info__clear(struct build_info *info);
typedef struct build_info build_info_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(build_info_t, build_info__clear)

/* Where @cache has that build of the cell called @name, if it has one. */
char *build_store__path(const char *cache, const char *name, enum kept_build which);

/* An untrusted run's own builds come before the trusted ones. */
bool build_store__read(struct build_info *info, const struct disk_cache *disk, const char *name,
		       enum kept_build which);
void build_store__write(const struct build_info *info, const struct disk_cache *disk,
			const char *name, enum kept_build which);

/* Make the new folder @dir a copy of the build's output. */
bool build_store__restore(const struct build_info *info, const struct disk_cache *disk,
			  const char *dir);
