/* From a profile and the images to the cells of a run. */
#pragma once

#include "model/cell.h"
#include "plan/profile.h"

#define CELLS_MAX 20000

/*
 * The cells of @profile on @images, for a source of @version, those of one image together. The
 * array does not free them.
 */
GPtrArray *profile__expand(const struct profile *profile, const GPtrArray *images,
			   const char *version, GError **error);

/*
 * For each machine, word size and libc, keep each kind of cell where its compiler is newest, and
 * the plain ones also where it is oldest.
 */
void cells__keep_extremes(GPtrArray *cells);

/* Does an "exclude" rule leave out the kernel cell @cell? */
bool profile__excludes_kernel(const struct profile *profile, const struct cell *cell,
			      const char *version);

/* Keep one image: a native one if there is any, with clang if possible, and the newest gcc. */
void cells__keep_newest(GPtrArray *cells);

/* Give the new @cell what the matrix says of it: its arguments, tests and expected failures. */
void profile__describe(const struct profile *profile, struct cell *cell, const char *version);

/* The newest image that runs the tests of one of @cells and can count their lines, or NULL. */
const struct image *cells__coverage_image(const GPtrArray *cells);
