/*
 * Builds that a cell has moved on from. They are kept inside its latest, as donors for when the
 * source goes back to an earlier commit or to another branch.
 */
#pragma once

#include "cache/build_store.h"
#include "cache/rebuild.h"

/* Before @rebuild starts: a replay changes the old output in place, so link its files into @held.
 */
void earlier_builds__hold(const struct rebuild *rebuild, const char *held);

/*
 * After @rebuild has passed in @dir: move there the earlier builds of the build in @old, and that
 * one itself if it has been replaced.
 */
void earlier_builds__add(const struct rebuild *rebuild, const char *old, const char *held,
			 const char *dir);

/*
 * The folder of the earlier build in @old whose source has most of the changes that @rebuild is to
 * make, or NULL if none has enough. @source is the folder of the new snapshot.
 */
char *earlier_builds__choose(const struct rebuild *rebuild, const char *old, const char *cache,
			     const char *source);
