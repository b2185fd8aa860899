#include "cmd/cmd.h"
#include "image/build.h"
#include "image/catalog.h"
#include "image/dockerfile.h"
#include "image/facts.h"
#include "image/fleet.h"

static const char *fact_or_dash(const struct image *image, const char *name)
{
	return image__has(image, name) ? image__fact(image, name) : "-";
}

#define ROW "%-30s %-9s %-12.12s %-8s %-8s %-12s %s\n"

static void print_present(const struct image *image)
{
	g_autofree char *libc = g_strjoin(" ", fact_or_dash(image, "libc"),
					  image__fact(image, "libc_version"), NULL);

	if (image->problem)
		printf("%-30s ERROR: %s\n", image->name, image->problem);
	else
		printf(ROW, image->name, image->classic ? "classic" : "dm", image->id,
		       fact_or_dash(image, "gcc"), fact_or_dash(image, "clang"), libc,
		       fact_or_dash(image, "target"));
	if (image__has(image, "lacks"))
		printf("%-30s lacks %s\n", "", image__fact(image, "lacks"));
}

static void print_missing(const struct recipe *recipe)
{
	g_autofree char *skip = recipe__skip_reason(recipe);

	if (skip)
		printf("%-30s not built; %s\n", recipe->name, skip);
	else if (recipe->never_built)
		printf("%-30s not built; dm's authors have never built this recipe\n",
		       recipe->name);
	else
		printf("%-30s not built; type: dm images build %s\n", recipe->name, recipe->name);
}

static int list(const struct fleet *fleet, const char *const *globs, GError **error)
{
	const char *const *wanted = globs[0] ? globs : STRV("*");

	fleet__prepare(fleet, false);
	printf(ROW, "IMAGE", "KIND", "ID", "GCC", "CLANG", "LIBC", "TARGET");
	for_each(const struct image, image, fleet->images) {
		if (image->id && text__matches_any(wanted, image->name))
			print_present(image);
	}
	for_each(const struct image, image, fleet->images) {
		if (!image->id && text__matches_any(wanted, image->name))
			print_missing(recipes__find(fleet->recipes, image->name));
	}
	return finish_output(error);
}

/* Sort @word into recipes' @names or Dockerfiles' @dirs. */
static bool resolve(const struct fleet *fleet, const char *word, GPtrArray *names, GPtrArray *dirs,
		    GError **error)
{
	g_autoptr(GPtrArray) all = strings__new(NULL);
	g_autofree char *choices = NULL;
	unsigned int known = dirs->len;
	bool matched = false;

	for_each(const struct recipe, recipe, fleet->recipes) {
		strings__add(all, recipe->name);
		if (!text__matches(word, recipe->name))
			continue;
		matched = true;
		strings__add_once(names, recipe->name);
	}
	if (matched)
		return true;
	choices = strings__join(all, ", ");
	if (!g_file_test(word, G_FILE_TEST_IS_DIR))
		return bad_input(error, "\"%s\" is no directory and no recipe; choose from %s",
				 word, choices);
	dockerfile__find(word, dirs);
	return dirs->len > known ||
	       bad_input(error, "there is no Dockerfile in or below \"%s\"", word);
}

/* The optional packages that the new image @name lacks, or NULL. */
static char *missing_packages(const struct fleet *fleet, const char *name)
{
	g_autoptr(GPtrArray) present = catalog__local(fleet->engine, NULL);
	struct image *image = present ? images__find(present, name) : NULL;

	if (image)
		facts__measure(image, fleet->engine, fleet->cache);
	return g_strdup(image ? json__string(image->facts, "lacks") : NULL);
}

/* Print what became of @name, and return the exit status that it calls for. */
static int print_result(const char *name, const char *lacks, const GError *error)
{
	g_autofree char *line = text__one_line(error ? error->message : "");
	g_autofree char *shown = text__one_line(name);

	if (error)
		printf("%-30s: ERROR %s\n", shown, line);
	else
		printf("%-30s: Ok%s%s\n", shown, lacks ? ", without the optional " : "",
		       lacks ?: "");
	fflush(stdout);
	if (!error)
		return EXIT_OK;
	return g_error_matches(error, DM_ERROR, DM_ERROR_INPUT) ? EXIT_USAGE : EXIT_ERROR;
}

/* Returns the exit status that the outcome calls for. */
static int build_recipe(const struct fleet *fleet, const char *name, bool pull)
{
	const struct recipe *recipe = recipes__find(fleet->recipes, name);
	g_autofree char *skip = recipe__skip_reason(recipe);
	g_autoptr(GError) problem = NULL;
	g_autofree char *lacks = NULL;

	if (skip) {
		printf("%-30s: Skip: %s\n", name, skip);
		fflush(stdout);
		return EXIT_OK;
	}
	if (images__find(fleet->images, name)->classic)
		say("the classic image %s will still be used in place of this one", name);
	if (recipe__build(recipe, fleet->engine, fleet->cache, pull, &problem))
		lacks = missing_packages(fleet, name);
	return print_result(name, lacks, problem);
}

/* One image that fails does not stop the others. */
static int build(const struct fleet *fleet, const char *const *words, bool pull, GError **error)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);
	g_autoptr(GPtrArray) dirs = strings__new(NULL);
	int worst = EXIT_OK, status;

	for_each(const struct recipe, recipe, fleet->recipes) {
		if (!words[0] && !recipe->never_built)
			strings__add(names, recipe->name);
	}
	for_each_string(word, words) {
		if (!resolve(fleet, word, names, dirs, error))
			return EXIT_USAGE;
	}
	for_each_string(name, strings__strv(names)) {
		if (interrupted(error))
			return EXIT_ERROR;
		status = build_recipe(fleet, name, pull);
		worst = MAX(worst, status);
	}
	for_each_string(dir, strings__strv(dirs)) {
		g_autofree char *name = dockerfile__image_name(dir, NULL);
		g_autoptr(GError) problem = NULL;

		if (interrupted(error))
			return EXIT_ERROR;
		dockerfile__build(dir, fleet->engine, pull, &problem);
		status = print_result(name ?: dir, NULL, problem);
		worst = MAX(worst, status);
	}
	return worst;
}

int cmd__images(struct invocation *call, GError **error)
{
	const char *verb = call->operands[0] ?: "list";
	const char *const *words = const_strv(call->operands + !!call->operands[0]);
	g_autoptr(engine_t) engine = NULL;
	g_autoptr(fleet_t) fleet = NULL;

	if (!g_strv_contains(STRV("list", "build"), verb)) {
		bad_input(error, "images: \"%s\" is unknown; choose from list, build", verb);
		return EXIT_USAGE;
	}
	interrupt__catch();
	engine = invocation__open_engine(call, error);
	fleet = engine ? fleet__open(engine, call->cache, error) : NULL;
	if (!fleet)
		return EXIT_ERROR;
	if (!strcmp(verb, "list"))
		return list(fleet, words, error);
	return build(fleet, words, invocation__has(call, "pull"), error);
}
