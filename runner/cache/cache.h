/* Where things are in the cache, and who is using it. */
#pragma once

#include "model/plan.h"

#define CACHE_ACTIONS "actions"
#define CACHE_BLOBS "blobs"
#define CACHE_BUILDS "builds"
#define CACHE_DOWNLOADS "downloads"
#define CACHE_GUESTS "guests"
#define CACHE_KERNELS "kernels"
#define CACHE_KERNEL_NAMES "kernel-names"
#define CACHE_LAST_RESULTS "last-results"
#define CACHE_RESULTS "records"
#define CACHE_ROOTS "roots"
#define CACHE_SOURCES "sources"
#define CACHE_UNFINISHED "unfinished"

/* In each unfinished run's folder: the name of its snapshot, which gc then keeps. */
#define UNFINISHED_SOURCE "source"

/* A line of "=" and the bytes of actions and blobs at the last scan, then one for each gain. */
#define CACHE_SIZES "dm-sizes"
#define CACHE_ENTRY_BYTES_MAX (1 << 30)

/* The folder of the snapshot called @snapshot. */
char *cache__source_dir(const char *cache, const char *snapshot);

/* The folder of the kernel @id, and what is in it. Only a kernel that dm built has headers. */
char *cache__kernel_dir(const char *cache, const char *id);
#define KERNEL_FILE "bzImage"
#define KERNEL_MODULES "lib/modules"
#define KERNEL_BOOT_MODULES "boot-modules" /* those for the initramfs, if it needs one */
#define KERNEL_HEADERS "headers"
#define KERNEL_RELEASE KERNEL_HEADERS "/include/config/kernel.release"

/* The folder of the guests' root @id. */
char *cache__root_dir(const char *cache, const char *id);

/* Move the finished folder @dir to @final, unless another dm has put the same one there. */
bool cache__publish(const char *dir, const char *final, GError **error);

/* Mark the entry at @path as used now, so that it is among the last to go. */
void cache__touch(const char *path);

/* Keep other dms from removing the snapshots, roots and scratch folders that this one uses. */
void cache__enter(const char *cache);

/* Is no other dm in the cache? If so, none enters until this one ends. Use no entry after this. */
bool cache__claim(void);
