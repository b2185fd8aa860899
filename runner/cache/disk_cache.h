/*
 * The store of blobs and actions. Each entry is a compressed file that is named by the digest of
 * its contents, such as "blobs/DIGEST" or "actions/KEY/DIGEST", so it never changes.
 */
#pragma once

#include "util/util.h"

struct disk_cache {
	const char *dir;
	const char *trusted; /* an untrusted run reads this cache too, and adds nothing; or NULL */
	guint64 added; /* bytes, since disk_cache__note_growth() */
	unsigned int new_entries;
	GThreadPool *writers; /* NULL unless it writes behind */
	GHashTable *handed_over; /* the names that those have been given */
};

/* Until the flush, other threads compress and write the new entries, and a failure goes unseen. */
void disk_cache__write_behind(struct disk_cache *disk);
void disk_cache__flush(struct disk_cache *disk);

/* The name that an entry in @folder has if these are its contents. */
char *disk_cache__name(const char *folder, GBytes *contents);

/* Add the entry @name, unless it is there already. */
bool disk_cache__put(struct disk_cache *disk, const char *name, GBytes *contents);

/* Move an entry to another folder. */
bool disk_cache__move(struct disk_cache *disk, const char *from, const char *to);

/* Mark an entry as used now. Returns false if there is none. */
bool disk_cache__touch(const struct disk_cache *disk, const char *name);

/* NULL if @name is NULL or absent. An entry that does not match its digest is removed. */
GBytes *disk_cache__get(const struct disk_cache *disk, const char *name);

/* An entry may be a list of strings. This returns its name, or NULL if it cannot be written. */
char *disk_cache__add_strings(struct disk_cache *disk, const char *folder,
			      const GPtrArray *strings);
GPtrArray *disk_cache__get_strings(const struct disk_cache *disk, const char *name);

/* The names of the entries in @folder, the most recently used first. */
GPtrArray *disk_cache__list(const struct disk_cache *disk, const char *folder);

/* Add a line for what has been added to CACHE_SIZES, by which gc knows the size without a scan. */
void disk_cache__note_growth(struct disk_cache *disk);
