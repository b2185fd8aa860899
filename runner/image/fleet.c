#include "image/fleet.h"

#include "image/build.h"
#include "image/catalog.h"
#include "image/dockerfile.h"
#include "image/facts.h"

struct fleet *fleet__open(const struct engine *engine, const char *cache, GError **error)
{
	g_autoptr(fleet_t) fleet = g_new(struct fleet, 1);

	*fleet =
		(struct fleet){ .engine = engine, .cache = cache, .recipes = recipes__load(error) };
	fleet->images = fleet->recipes ? catalog__local(engine, error) : NULL;
	if (!fleet->images)
		return NULL;
	for_each(const struct recipe, recipe, fleet->recipes) {
		if (!images__find(fleet->images, recipe->name))
			g_ptr_array_add(fleet->images, image__new(recipe->name, NULL));
	}
	g_ptr_array_sort(fleet->images, image__compare);
	return g_steal_pointer(&fleet);
}

void fleet__free(struct fleet *fleet)
{
	if (!fleet)
		return;
	g_clear_pointer(&fleet->recipes, g_ptr_array_unref);
	g_clear_pointer(&fleet->images, g_ptr_array_unref);
	g_free(fleet);
}

static bool is_range_word(const char *word)
{
	return g_strv_contains(STRV("from", "to"), word);
}

bool fleet__words_name_images(const char *const *words)
{
	while (words[0] && is_range_word(words[0]) && words[1])
		words += 2;
	return words[0];
}

static bool no_such_image(const struct fleet *fleet, const char *word, GError **error)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);
	g_autofree char *choices = NULL;

	if (g_file_test(word, G_FILE_TEST_EXISTS))
		return bad_input(error, "no image matches \"%s\"; a source is given with -s", word);
	if (strchr(word, '/'))
		return bad_input(
			error,
			"no image matches \"%s\"; a cell is chosen as in: --cc gcc --lto off --variant default IMAGE",
			word);
	for_each(const struct image, image, fleet->images)
		strings__add(names, image->id ? image->name : NULL);
	strings__add(names, "the recipes in \"dm images list\"");
	choices = strings__join(names, ", ");
	return bad_input(error,
			 "no image matches \"%s\"; choose from %s, or a command in \"dm --help\"",
			 word, choices);
}

static bool selects(const char *word, const struct image *image)
{
	return image->id ? text__matches(word, image->name) :
			   !g_ascii_strcasecmp(word, image->name);
}

/* The first image that @word selects, or NULL. */
static const struct image *first_match(const struct fleet *fleet, const char *word)
{
	for_each(const struct image, image, fleet->images) {
		if (selects(word, image))
			return image;
	}
	return NULL;
}

struct wanted {
	GPtrArray *patterns;
	const struct image *from, *to;
};

static bool read_words(const struct fleet *fleet, const char *const *words, struct wanted *wanted,
		       GError **error)
{
	for (; *words; words++) {
		const char *range = is_range_word(*words) ? *words++ : NULL;
		g_autofree char *name = NULL;
		const struct image *image;

		if (!*words)
			return bad_input(error, "\"%s\" needs an image after it", range);
		name = strcmp(*words, ".") != 0 ? g_strdup(*words) :
						  dockerfile__image_name(".", error);
		if (!name)
			return false;
		image = first_match(fleet, name);
		if (!image && !strcmp(*words, "."))
			return bad_input(error, "%s has not been built; type: dm images build .",
					 name);
		if (!image)
			return no_such_image(fleet, name, error);
		if (!range)
			strings__add(wanted->patterns, name);
		else
			*(strcmp(range, "to") != 0 ? &wanted->from : &wanted->to) = image;
	}
	return true;
}

static bool is_wanted(const struct wanted *wanted, const struct image *image)
{
	for_each_string(pattern, strings__strv(wanted->patterns)) {
		if (selects(pattern, image))
			return true;
	}
	return false;
}

/* Is @image a recipe that this host cannot build? If so, the user is told why. */
static bool is_left_out(const struct fleet *fleet, const struct image *image)
{
	g_autofree char *reason =
		image->id ? NULL : recipe__skip_reason(recipes__find(fleet->recipes, image->name));

	if (reason)
		say("%s is left out: %s", image->name, reason);
	return reason;
}

bool fleet__choose(struct fleet *fleet, const struct fleet_choice *choice, GError **error)
{
	g_autoptr(GPtrArray) patterns = strings__new(NULL);
	struct wanted wanted = { .patterns = patterns };
	unsigned int row = 0, kept = 0;

	if (!read_words(fleet, choice->words, &wanted, error))
		return false;
	if (!patterns->len) {
		for_each_string(name, choice->defaults) {
			if (!strpbrk(name, "*?[") && !first_match(fleet, name))
				return no_such_image(fleet, name, error);
			strings__add(patterns, name);
		}
	}
	/* Rows are numbered before "from" and "to" cut the list, so that parts can be joined. */
	for_each(struct image, image, fleet->images) {
		if (!is_wanted(&wanted, image) || (choice->no_cross && strstr(image->name, "-x-")))
			continue;
		row++;
		if ((!wanted.from || image__compare(&image, &wanted.from) >= 0) &&
		    (!wanted.to || image__compare(&image, &wanted.to) < 0) &&
		    !is_left_out(fleet, image)) {
			image->row = row;
			kept++;
		}
	}
	for (unsigned int i = fleet->images->len; i--;) {
		if (!((struct image *)fleet->images->pdata[i])->row)
			g_ptr_array_remove_index(fleet->images, i);
	}
	if (!row && !choice->no_cross)
		return bad_input(error, "there is no image to run on; type: dm images build");
	return kept || bad_input(error, "that selects no image; see \"dm images list\"");
}

/* Build @image from its recipe, or set its problem. */
static void build_missing(const struct fleet *fleet, struct image *image)
{
	g_autoptr(GPtrArray) present = NULL;
	g_autoptr(GError) error = NULL;
	const struct image *built;

	if (recipe__build(recipes__find(fleet->recipes, image->name), fleet->engine, fleet->cache,
			  false, &error))
		present = catalog__local(fleet->engine, &error);
	built = present ? images__find(present, image->name) : NULL;
	if (!built) {
		image->problem = g_strconcat("the image could not be made: ",
					     error ? error->message : "it is gone", NULL);
		return;
	}
	text__set(&image->id, g_strdup(built->id));
	say("the image %s is made; asking what tools it has", image->name);
}

void fleet__prepare(const struct fleet *fleet, bool build)
{
	for_each(struct image, image, fleet->images) {
		if (!image->id && build && !interrupted(NULL))
			build_missing(fleet, image);
		if (image->id && !interrupted(NULL))
			facts__measure(image, fleet->engine, fleet->cache);
	}
}

const struct image *fleet__ready_image(struct fleet *fleet, const char *name, GError **error)
{
	const struct image *image;

	if (!fleet__choose(fleet, &(struct fleet_choice){ .words = STRV(name) }, error))
		return NULL;
	if (fleet->images->len > 1)
		return bad_input_ptr(error, "\"%s\" matches several images", name);
	fleet__prepare(fleet, true);
	image = fleet->images->pdata[0];
	if (image->problem)
		bad_machine(error, "%s: %s", name, image->problem);
	return image->problem || interrupted(error) ? NULL : image;
}
