#pragma once

#include "matrix/profile.h"
#include "model/cell.h"

#define CELLS_MAX 20000

/*
 * The cells of @profile on @images, for a source of @version, those of one image together. The
 * array does not free them.
 */
GPtrArray *profile__expand(const struct profile *profile, const GPtrArray *images,
			   const char *version, GError **error);
