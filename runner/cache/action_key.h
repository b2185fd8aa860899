/* The keys under which an action's records are looked up. @base is what all of a build's share. */
#pragma once

#include "cache/trace.h"

/* Each of these returns the folder of the records, as "actions/KEY". */
char *action_key__of(const char *base, const struct action *action, const struct spawn *spawn);

/* Is @spawn a compiler's that can be asked for its preprocessed text? */
bool spawn__is_compilation(const struct spawn *spawn);

/* Its second key, by that @text and the digest of the @files that went into it. */
char *action_key__of_compilation(const char *base, const struct spawn *spawn, GBytes *text,
				 const char *files);
