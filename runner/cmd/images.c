#include "cmd/cmd.h"
#include "image/dockerfile.h"
#include "image/fleet.h"
#include "util/interrupt.h"
#include "util/text.h"

static const char *fact_or_dash(const struct image *image, const char *name)
{
	return image__has(image, name) ? image__fact(image, name) : "-";
}

static int list(const struct fleet *fleet, const char *const *globs, GError **error)
{
	static const char row[] = "%-30s %-9s %-12.12s %-8s %-8s %-12s %s\n";

	fleet__prepare(fleet, false);
	printf(row, "IMAGE", "KIND", "ID", "GCC", "CLANG", "LIBC", "TARGET");
	for_each(const struct image, image, fleet->images) {
		g_autofree char *libc = g_strjoin(" ", fact_or_dash(image, "libc"),
						  image__fact(image, "libc_version"), NULL);

		if (globs[0] && !text__matches_any(globs, image->name))
			continue;
		if (!image->id)
			printf("%-30s not built; type: dm images build %s\n", image->name,
			       image->name);
		else if (image->problem)
			printf("%-30s ERROR: %s\n", image->name, image->problem);
		else
			printf(row, image->name, image->classic ? "classic" : "dm", image->id,
			       fact_or_dash(image, "gcc"), fact_or_dash(image, "clang"), libc,
			       fact_or_dash(image, "target"));
	}
	return finish_output(error);
}

/* Sort @word into recipes' @names or Dockerfiles' @dirs. */
static bool resolve(const struct fleet *fleet, const char *word, args_t *names, args_t *dirs,
		    GError **error)
{
	g_autoptr(args_t) all = args__new(NULL);
	g_autofree char *choices = NULL;
	unsigned int known = dirs->len;
	bool matched = false;

	for_each(const struct recipe, recipe, fleet->recipes) {
		args__add(all, recipe->name);
		if (!text__matches(word, recipe->name))
			continue;
		matched = true;
		if (!g_strv_contains(args__strv(names), recipe->name))
			args__add(names, recipe->name);
	}
	if (matched)
		return true;
	choices = args__join(all, ", ");
	if (!g_file_test(word, G_FILE_TEST_IS_DIR))
		return bad_input(error, "\"%s\" is no directory and no recipe; choose from %s",
				 word, choices);
	dockerfile__find(word, dirs);
	return dirs->len > known ||
	       bad_input(error, "there is no Dockerfile in or below \"%s\"", word);
}

/* Print what became of @name, and return the exit status that it calls for. */
static int tell(const char *name, const GError *error)
{
	g_autofree char *line = text__one_line(error ? error->message : "");
	g_autofree char *shown = text__one_line(name);

	printf("%-30s: %s%s\n", shown, error ? "ERROR " : "Ok", line);
	fflush(stdout);
	if (!error)
		return EXIT_OK;
	return g_error_matches(error, DM_ERROR, DM_ERROR_INPUT) ? EXIT_USAGE : EXIT_ERROR;
}

/* One image that fails does not stop the others. */
static int build(const struct fleet *fleet, const char *const *words, GError **error)
{
	g_autoptr(args_t) names = args__new(NULL);
	g_autoptr(args_t) dirs = args__new(NULL);
	int worst = EXIT_OK, status;

	for_each_string(word, words[0] ? words : STRV("*")) {
		if (!resolve(fleet, word, names, dirs, error))
			return EXIT_USAGE;
	}
	for_each_string(name, args__strv(names)) {
		g_autoptr(GError) problem = NULL;

		if (interrupted(error))
			return EXIT_ERROR;
		if (images__find(fleet->images, name)->classic)
			say("the classic image %s will still be used in place of this one", name);
		recipe__build(fleet__recipe(fleet, name), fleet->engine, fleet->cache, &problem);
		status = tell(name, problem);
		worst = MAX(worst, status);
	}
	for_each_string(dir, args__strv(dirs)) {
		g_autofree char *name = dockerfile__image_name(dir, NULL);
		g_autoptr(GError) problem = NULL;

		if (interrupted(error))
			return EXIT_ERROR;
		dockerfile__build(dir, fleet->engine, &problem);
		status = tell(name ?: dir, problem);
		worst = MAX(worst, status);
	}
	return worst;
}

static int images_main(const struct subcommand *self, char **argv, GError **error)
{
	g_auto(invocation_t) call = { 0 };
	g_autoptr(engine_t) engine = NULL;
	g_autoptr(fleet_t) fleet = NULL;
	const char *const *words;
	const char *verb;

	if (!invocation__parse(&call, self, argv, NULL, 0, G_MAXUINT, error))
		return EXIT_USAGE;
	verb = call.operands[0] ?: "list";
	words = const_strv(call.operands + !!call.operands[0]);
	if (!g_strv_contains(STRV("list", "build"), verb)) {
		g_set_error(error, DM_ERROR, DM_ERROR_INPUT,
			    "images: \"%s\" is unknown; choose from list, build", verb);
		return EXIT_USAGE;
	}
	interrupt__catch();
	engine = engine__open(call.cache, error);
	fleet = engine ? fleet__open(engine, call.cache, error) : NULL;
	if (!fleet)
		return EXIT_ERROR;
	return strcmp(verb, "build") != 0 ? list(fleet, words, error) : build(fleet, words, error);
}

const struct subcommand cmd_images = {
	"images",
	"list|build [NAME|DIR...]",
	"List the images that cells run on, or build them.",
	"Examples:\n"
	"  dm images list\n"
	"  dm images build                 every shipped recipe\n"
	"  dm images build debian:13\n"
	"  dm images build ~/containers    a tree of classic dm's Dockerfiles\n",
	images_main,
};
