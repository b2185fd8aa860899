/* Which of a series' changed lines a build has compiled. */
#pragma once

#include "cache/commands.h"
#include "sandbox/container.h"
#include "sandbox/sandbox.h"

/*
 * Of @changed, which is as a plan's changed_lines, the files that a command of @commands has made
 * something from, or failed to, each with those of its lines that no #if leaves out. To find that
 * out, commands are run again in @container, which has the build. NULL if that cannot be started.
 */
json_t *compiled_lines__find(json_t *changed, const GPtrArray *commands,
			     const struct engine *engine, const struct container *container);
