/* How a process was started, as an EVENT_SPAWN tells it. */
#pragma once

#include "cache/tracer/events.h"
#include "util/util.h"

struct spawn {
	char **words; /* by enum spawn_word */
	const char **arguments; /* those words from SPAWN_ARGV on, */
	char **environment; /* and the words after them */
};

/* NULL if @text is not that of an EVENT_SPAWN. */
struct spawn *spawn__new(const char *text);
void spawn__free(struct spawn *spawn);
typedef struct spawn spawn_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(spawn_t, spawn__free)

char *spawn__text(const struct spawn *spawn);

/* Is it a rule's, and not a feature test's, whose output is discarded? @spawn may be NULL. */
bool spawn__is_rule_command(const struct spawn *spawn);
