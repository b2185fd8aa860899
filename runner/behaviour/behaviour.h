/*
 * Gives an older and a newer build of one cell the same commands and recordings, and finds what
 * differs. docs/gate.md has the method.
 */
#pragma once

#include "behaviour/command_list.h"
#include "behaviour/judge.h"
#include "cache/key.h"

struct behaviour {
	/* The caller sets these, and the first part of the shell. It keeps them. */
	struct shell shell;
	const struct behaviour_rules *rules;
	const char *cache;
	const GPtrArray *images; /* of the run */
	const GPtrArray *recordings; /* the paths of the user's own */
	const struct key_base *key_base;
	bool reuses, keeps; /* the older build's recordings and outcomes, in the cache */
	bool thorough;
	/* behaviour__compare() sets the rest. */
	struct transcript *old, *new;
	struct command_list *old_list, *new_list;
	GPtrArray *differing; /* the commands */
	GPtrArray *differences, *old_crashes; /* one for each cause */
	unsigned int compared, left_out; /* how many commands; the second took too long */
};

/* @old and @new are the digests of the programs. It has failed if behaviour->shell.error is set. */
void behaviour__compare(struct behaviour *behaviour, const char *old, const char *new);
void behaviour__clear(struct behaviour *behaviour);
typedef struct behaviour behaviour_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(behaviour_t, behaviour__clear)

/* As judge__command(), for any two builds from the older to the newer. */
struct difference *behaviour__judge(const struct behaviour *behaviour, const struct transcript *old,
				    const struct transcript *new, const char *command);

/* Copy those of dm's own inputs that @difference needs to the folder @dir. Returns whether any. */
bool behaviour__save_inputs(const struct behaviour *behaviour, const struct difference *difference,
			    const char *dir);

/* "1,900 commands were compared in CELL", with what was left out. */
char *behaviour__describe(const struct behaviour *behaviour);
