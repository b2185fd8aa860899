/* Classic dm's trees of Dockerfiles, each of which names its image in a comment. */
#pragma once

#include "util/util.h"

/* The Dockerfile or Containerfile in @dir, or NULL. */
char *dockerfile__path(const char *dir);

/* The image that the Dockerfile in @dir makes. */
char *dockerfile__image_name(const char *dir, GError **error);

/* Add the folders at and below @dir that hold a Dockerfile, but for those in end-of-life/. */
void dockerfile__find(const char *dir, GPtrArray *found);
