/* The images that a command is to work on, from the words on its command line. */
#pragma once

#include "image/recipe.h"
#include "sandbox/engine.h"

struct fleet {
	const struct engine *engine;
	const char *cache;
	GPtrArray *recipes;
	GPtrArray *images; /* sorted: those that are present, and recipes that are not yet built */
};

/* It borrows @engine and @cache. */
struct fleet *fleet__open(const struct engine *engine, const char *cache, GError **error);
void fleet__free(struct fleet *fleet);
typedef struct fleet fleet_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(fleet_t, fleet__free)

struct fleet_choice {
	const char *const *words; /* names, globs, ".", "from IMAGE" and "to IMAGE" */
	const char *const *defaults; /* the names and globs to go by, if @words has none */
	bool no_cross;
};

/* Does @words name images, rather than only a range? */
bool fleet__words_name_images(const char *const *words);

/*
 * Leave only the chosen images in the fleet, with their row numbers. A glob chooses among those
 * that are present; a name can also choose a recipe, if this host can build it.
 */
bool fleet__choose(struct fleet *fleet, const struct fleet_choice *choice, GError **error);

/* Measure each image, having built it first if it is missing and @build allows. */
void fleet__prepare(const struct fleet *fleet, bool build);

/* Choose the one image that @name matches, and prepare it. */
const struct image *fleet__ready_image(struct fleet *fleet, const char *name, GError **error);
