#include "image/download.h"

#include "cache/cache.h"
#include "image/kernel_import.h"
#include "image/root.h"

#define DOWNLOAD_SECONDS 3600
#define SCRIPT "images/kernels/download"
#define ROOT_DIR "/tmp/root" /* where the script makes a root */

/* One of the two things that the script can download. */
struct kind {
	const char *word; /* for the script */
	const char *list; /* the family's file that names its packages, and the setting that does */
	const char *folder; /* in the cache */
	/* Put what the script has left in @sandbox into the cache, and return its id. */
	char *(*store)(const struct fleet *fleet, const struct image *image,
		       struct sandbox *sandbox, const char *work, GError **error);
};

static char *store_kernel(const struct fleet *fleet, const struct image *image G_GNUC_UNUSED,
			  struct sandbox *sandbox G_GNUC_UNUSED, const char *work, GError **error)
{
	return kernel__import(work, fleet->cache, error);
}

static bool run(struct sandbox *sandbox, const struct command *command, GError **error)
{
	g_autofree char *output = NULL;
	g_autofree char *error_line = NULL;

	if (!sandbox__run(sandbox, command, DOWNLOAD_SECONDS, &output))
		return true;
	error_line = text__capture(output, "^E: (.*)") ?: process__error_line(output);
	return bad_machine(error, "%s", error_line);
}

static char *store_root(const struct fleet *fleet, const struct image *image,
			struct sandbox *sandbox, const char *work, GError **error)
{
	const struct command pack = { .argv = STRV("tar", "-C", ROOT_DIR, "-cf", "root.tar", "."),
				      .dir = WORK_DIR };
	g_autofree char *tarball = g_build_filename(work, "root.tar", NULL);
	g_autofree char *id =
		root__furnish(image, sandbox, ROOT_DIR, error) && run(sandbox, &pack, error) ?
			digest__of_file(tarball) :
			NULL;

	if (!id && !*error)
		file__error(tarball, error);
	return id && root__unpack(tarball, id, fleet->cache, error) ? g_steal_pointer(&id) : NULL;
}

static const struct kind kernel = { "kernel", "kernel", CACHE_KERNELS, store_kernel };
static const struct kind root = { "root", "guest", CACHE_ROOTS, store_root };

/* None if the image has no recipe, or its family no such list. */
static GPtrArray *list_packages(const struct fleet *fleet, const struct image *image,
				const struct kind *kind)
{
	const struct recipe *recipe = recipes__find(fleet->recipes, image->name);
	const char *setting = recipe ? g_environ_getenv(recipe->settings, kind->list) : NULL;
	GPtrArray *packages = strings__new(NULL);

	if (setting)
		strings__split(packages, setting, NULL);
	else if (recipe)
		recipe__packages(recipe, kind->list, packages, packages, NULL);
	return packages;
}

char *download__skip_reason(const struct fleet *fleet, const struct image *image, bool is_root)
{
	g_autoptr(GPtrArray) packages = list_packages(fleet, image, is_root ? &root : &kernel);

	if (packages->len)
		return NULL;
	return g_strdup_printf("no recipe names the packages of a %s for %s",
			       is_root ? "guest's root" : "kernel", image->name);
}

static char *fetch(const struct fleet *fleet, const struct image *image, const struct kind *kind,
		   const struct command *command, GError **error)
{
	g_autoptr(scratch_dir) work = scratch_dir__new(fleet->cache, error);
	const struct container container = {
		.image = image,
		.user = USER_ROOT,
		.network = true,
		.work = work,
	};
	struct sandbox *sandbox =
		work ? sandbox__start(fleet->engine, &container, DOWNLOAD_SECONDS, NULL, error) :
		       NULL;
	char *id = NULL;

	if (!sandbox)
		return NULL;
	say("downloading a %s for the guests of %s", kind->word, image->name);
	if (run(sandbox, command, error))
		id = kind->store(fleet, image, sandbox, work, error);
	sandbox__stop(sandbox, NULL);
	return id;
}

/* The cache has a note of the id that each request gave. */
static char *download(const struct fleet *fleet, const struct image *image, const struct kind *kind,
		      bool may_fetch, GError **error)
{
	const struct recipe *recipe = recipes__find(fleet->recipes, image->name);
	g_autofree char *script = file__read_shipped(SCRIPT, error);
	g_autofree char *arch =
		g_strconcat("arch=", g_environ_getenv(recipe->settings, "arch"), NULL);
	g_autoptr(GPtrArray) args =
		strings__new(STRV("sh", "-c", script ?: "", SCRIPT, kind->word));
	g_autoptr(GPtrArray) packages = list_packages(fleet, image, kind);
	g_autofree char *inputs = kind == &root ? root__id(image) : g_strdup(image->id);
	g_autofree char *notes = g_build_filename(fleet->cache, CACHE_GUESTS, NULL);
	g_autofree char *request = NULL;
	g_autofree char *id = NULL;
	g_autofree char *dir = NULL;

	if (!script)
		return NULL;
	strings__extend(args, strings__strv(packages));
	request = digest__of(strings__strv(args));
	text__set(&request, digest__of(STRV(request, inputs, arch)));
	id = file__read_beneath(notes, request);
	dir = g_build_filename(fleet->cache, kind->folder, id, NULL);
	cache__touch(dir);
	if (id && *id && g_file_test(dir, G_FILE_TEST_IS_DIR))
		return g_steal_pointer(&id);
	if (!may_fetch)
		return NULL;
	text__set(&id,
		  fetch(fleet, image, kind,
			&(struct command){
				.argv = strings__strv(args), .env = STRV(arch), .dir = WORK_DIR },
			error));
	if (id && file__make_dir(notes, error) && file__put_text(notes, request, id, error))
		return g_steal_pointer(&id);
	g_prefix_error(error, "the guest's %s could not be had: ", kind->word);
	return NULL;
}

char *download__kernel(const struct fleet *fleet, const struct image *image, GError **error)
{
	return download(fleet, image, &kernel, true, error);
}

bool download__has_kernel(const struct fleet *fleet, const struct image *image)
{
	g_autofree char *skip = download__skip_reason(fleet, image, false);
	g_autofree char *id = skip ? NULL : download(fleet, image, &kernel, false, NULL);

	return id;
}

char *download__root(const struct fleet *fleet, const struct image *image, GError **error)
{
	return download(fleet, image, &root, true, error);
}
