/* The images that dm knows how to make: images/FAMILY/releases, and FAMILY/packages. */
#pragma once

#include "exec/engine.h"

struct recipe {
	char *name;
	char *family;
	char *release;
};

/* Every shipped recipe. */
GPtrArray *recipes__load(GError **error);

/* Make the image, or make it again. The tools' messages go to stderr. */
bool recipe__build(const struct recipe *recipe, const struct engine *engine, const char *cache,
		   GError **error);
