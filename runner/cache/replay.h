/*
 * A replay builds without the Makefiles. It restores the files of a cell's last good build, but for
 * those of the stale commands, and runs these again. A command is stale if it read a file that has
 * changed, or one that a stale command makes.
 */
#pragma once

#include "cache/commands.h"

/*
 * Plan the replay of @commands, which made the manifest @output, after the source's @changed paths,
 * such as "/HEAD", have changed in content. This takes both. NULL if only make can do that.
 */
struct replay *replay__plan(GPtrArray *commands, GTree *output, const GPtrArray *changed);
void replay__free(struct replay *replay);

/* Do not restore make's lists of dependencies, or objects that only unchanged commands read. */
void replay__spare_intermediates(struct replay *replay);

/* Add those to the @manifest of the replay's output. */
void replay__complete_manifest(const struct replay *replay, GTree *manifest);

/*
 * Fill the empty folder @output, put a Makefile in @tracer_dir, and add to @words the command that
 * runs it. If that fails and is @to_prove_failure, it goes on in silence, ignoring errors.
 */
bool replay__stage(const struct replay *replay, const struct disk_cache *disk,
		   struct folder *output, struct folder *tracer_dir, GPtrArray *words,
		   unsigned int jobs, bool to_prove_failure);

/* Did the last build make @binary, a path in the output, and leave nothing that a replay lacks? */
bool replay__can_prove_failure(const struct replay *replay, const char *binary);

/*
 * Once it has run, with this @trace: returns the build's new list of commands, or NULL and the
 * *@doubt if make could have come to another result.
 */
GPtrArray *replay__confirm(struct replay *replay, struct trace *trace, char **doubt);
