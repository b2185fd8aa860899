/*
 * What it takes to pick a run out of a year's, without parsing plans of several megabytes. It is
 * derived from the plan when it is first wanted, and kept beside it.
 */
#pragma once

#include "store/run.h"

struct outline {
	const char *label, *source, *sha256, *head, *shard; /* as in the plan, or "" */
	bool has_build_cmd, has_build_tests;
	enum test_level tests; /* the most that any cell has */
	bool is_plain; /* it is no "dm check", and it got as far as having cells */
	bool finished; /* --resume is known to have nothing to do in it */
	json_t *json;
};

/* That of the run in @dir. Returns false if its plan cannot be read. */
bool outline__open(struct outline *outline, const char *dir, GError **error);
void outline__clear(struct outline *outline);
typedef struct outline outline_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(outline_t, outline__clear)

/* Record that the run in @dir, which has @plan, is finished. Only speed depends on this. */
void outline__save_finished(const char *dir, const struct plan *plan);

/* The id of the next earlier or @later run with the same label, in the same folder; or NULL. */
char *run__neighbour(const struct run *run, bool later);

/* The latest run with @label, in any letter case: its folder, or NULL; and the run itself. */
char *runs__find_label(const char *results, const char *label);
struct run *run__open_label(const char *results, const char *label, GError **error);

/* The latest that has the cell called @cell, or NULL. */
struct run *run__latest_with(const char *results, const char *cell);

/* Open the run with the id, path or label @name, or if that is NULL the latest that can be read. */
struct run *run__open(const char *results, const char *name, GError **error);
