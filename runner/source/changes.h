/* The files and lines that a series changes, from its base to its tip. */
#pragma once

#include "source/series.h"

/* One version of a changed file. */
struct file_version {
	bool exists; /* in that commit's snapshot */
	json_t *lines; /* the numbers of those that only it has, but for blanks and comments */
};

struct changed_file {
	char *path; /* from the top of the tree */
	struct file_version base, tip;
};

struct changes {
	char *base_dir, *tip_dir; /* the snapshots */
	GPtrArray *files; /* those that either snapshot has */
	GPtrArray *outside; /* the paths of the others */
};

struct changes *changes__read(const struct series *series, const char *base_dir,
			      const char *tip_dir, GError **error);
void changes__free(struct changes *changes);
typedef struct changes changes_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(changes_t, changes__free)

/* As a plan's changed_lines. */
json_t *changes__tip_lines(const struct changes *changes);
