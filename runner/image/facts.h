/* Measuring an image. docs/matrix.md lists the facts. */
#pragma once

#include "sandbox/engine.h"

/* Fill in @image's facts, from @cache if its id has been measured; or set its problem. */
void facts__measure(struct image *image, const struct engine *engine, const char *cache);
