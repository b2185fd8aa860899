#include "image/recipe.h"

#include <unistd.h>

#include "image/catalog.h"
#include "util/file.h"
#include "util/process.h"
#include "util/text.h"

static void recipe__free(void *data)
{
	struct recipe *recipe = data;

	g_free(recipe->name);
	g_free(recipe->family);
	g_free(recipe->release);
	g_free(recipe);
}

static GStrv read_list(const char *family, const char *file, GError **error)
{
	g_autofree char *name = g_build_filename("images", family, file, NULL);
	g_autofree char *text = file__read_shipped(name, error);

	return text ? text__lines(text) : NULL;
}

static bool load_family(GPtrArray *recipes, const char *family, GError **error)
{
	g_auto(GStrv) lines = read_list(family, "releases", error);

	for_each_string(line, lines) {
		g_auto(GStrv) words = text__split(line, " \t");
		struct recipe *recipe;

		if (g_strv_length(words) != 2)
			return bad_input(error, "images/%s/releases: \"%s\" is not \"IMAGE SUITE\"",
					 family, line);
		recipe = g_new(struct recipe, 1);
		*recipe = (struct recipe){ g_ascii_strdown(words[0], -1), g_strdup(family),
					   g_ascii_strdown(words[1], -1) };
		g_ptr_array_add(recipes, recipe);
	}
	return lines;
}

GPtrArray *recipes__load(GError **error)
{
	g_autoptr(GPtrArray) recipes = g_ptr_array_new_with_free_func(recipe__free);
	g_auto(GStrv) families = file__list(DATADIR "/images");

	for_each_string(family, families) {
		g_autofree char *dir = g_build_filename(DATADIR, "images", family, NULL);

		if (g_file_test(dir, G_FILE_TEST_IS_DIR) && !load_family(recipes, family, error))
			return NULL;
	}
	return g_steal_pointer(&recipes);
}

static bool bootstrap(const struct recipe *recipe, const char *tarball, GError **error)
{
	g_auto(GStrv) packages = read_list(recipe->family, "packages", error);
	g_autoptr(args_t) args = args__new(STRV("mmdebstrap", "--variant=apt", "--format=tar"));
	const char *mirror = g_getenv("DM_DEBIAN_MIRROR");

	if (!packages)
		return false;
	/* Without root, only the unshare mode makes a tree whose files belong to root. */
	args__printf(args, "--mode=%s", geteuid() ? "unshare" : "root");
	for_each_string(line, packages)
		args__printf(args, "--include=%s", line);
	args__add(args, "--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*",
		  "--dpkgopt=path-exclude=/usr/share/man/*/*",
		  "--dpkgopt=path-exclude=/usr/share/locale/*/*", recipe->release, tarball);
	if (mirror && *mirror)
		args__add(args, mirror);
	return process__run(args__strv(args), error);
}

bool recipe__build(const struct recipe *recipe, const struct engine *engine, const char *cache,
		   GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(cache, error);
	g_autofree char *tarball = scratch ? g_build_filename(scratch, "root.tar", NULL) : NULL;
	g_autofree char *tag = g_strconcat(OWN_PREFIX, recipe->name, NULL);
	g_autofree char *id = NULL;

	if (!scratch)
		return false;
	say("making the image %s, which takes a few minutes", recipe->name);
	if (!bootstrap(recipe, tarball, error))
		return false;
	say("importing %s into %s", recipe->name, engine->program);
	id = process__output(
		STRV(engine->program, "import", "--change",
		     "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		     tarball, tag),
		error);
	return id;
}
