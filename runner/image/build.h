/* Making images. The tools' messages go to stderr. With @pull, each base is fetched again. */
#pragma once

#include "image/recipe.h"
#include "sandbox/engine.h"

/* Where a recipe's image lists the optional packages that it could not install. */
#define LACKS_FILE "/usr/share/dm/lacks"

bool recipe__build(const struct recipe *recipe, const struct engine *engine, const char *cache,
		   bool pull, GError **error);

/* The Dockerfile of classic dm's in @dir. */
bool dockerfile__build(const char *dir, const struct engine *engine, bool pull, GError **error);
