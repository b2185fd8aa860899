/* The paths of a source that a project needs. */
#pragma once

#include "util/util.h"

struct selection {
	GPtrArray *globs; /* one that matches a folder keeps all in it; NULL keeps everything */
	char *version; /* the source's, or NULL */
	/* A one-line file to add at the top, or NULL. */
	const char *stamp_file;
	char *stamp;
};

void selection__clear(struct selection *selection);
typedef struct selection selection_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(selection_t, selection__clear)

bool selection__keeps(const struct selection *selection, const char *path);

/* Could something below the folder @path be kept? */
bool selection__reaches_into(const struct selection *selection, const char *path);
