/* What a guest needs from the archive of an image's distro. Each is fetched once for an image. */
#pragma once

#include "image/fleet.h"

/* Why the recipe of @image cannot give it its distro's kernel or, if @root, a root; or NULL. */
char *download__skip_reason(const struct fleet *fleet, const struct image *image, bool root);

/* The id of the stock kernel for the machine that @image builds for. */
char *download__kernel(const struct fleet *fleet, const struct image *image, GError **error);

/* Is that kernel in the cache already? */
bool download__has_kernel(const struct fleet *fleet, const struct image *image);

/* The id of a root with that machine's libraries and tools, for a cross @image. */
char *download__root(const struct fleet *fleet, const struct image *image, GError **error);
