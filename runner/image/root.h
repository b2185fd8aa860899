/* The root folders of guests. Each is in the cache under an id, and never changes. */
#pragma once

#include "sandbox/sandbox.h"

/* The id of the root that is @image itself, with dm's programs for a guest added. */
char *root__id(const struct image *image);

/* The path of that root. It is made at its first use. */
char *root__export(const struct image *image, const struct engine *engine, const char *cache,
		   GError **error);

/* Add those programs, built by the compiler of @image, to the folder @dir of its @sandbox. */
bool root__furnish(const struct image *image, struct sandbox *sandbox, const char *dir,
		   GError **error);

/* Keep the contents of @tarball as the root @id. */
bool root__unpack(const char *tarball, const char *id, const char *cache, GError **error);
