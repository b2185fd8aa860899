#include "image/build.h"

#include "image/catalog.h"
#include "image/dockerfile.h"

#define DEBIAN_MIRROR "http://deb.debian.org/debian"

static GPtrArray *build_command(const struct engine *engine, bool pull)
{
	GPtrArray *args = engine__command(engine, "build");

	engine__add_limits(engine, args);
	strings__add(args, "--network=host");
	/* podman passes these on by itself. */
	for_each_string(name, STRV("http_proxy", "https_proxy", "no_proxy")) {
		if (!engine->podman && g_getenv(name))
			strings__add(args, "--build-arg", name);
	}
	if (pull)
		strings__add(args, engine->podman ? "--pull-always" : "--pull");
	return args;
}

bool dockerfile__build(const char *dir, const struct engine *engine, bool pull, GError **error)
{
	g_autoptr(GPtrArray) args = build_command(engine, pull);
	g_autofree char *name = dockerfile__image_name(dir, error);
	g_autofree char *context = g_canonicalize_filename(dir, NULL);
	g_autofree char *file = dockerfile__path(context);

	if (!name)
		return false;
	say("making the image %s from %s", name, dir);
	strings__printf(args, "--tag=localhost/" CLASSIC_PREFIX "%s", name);
	strings__add(args, "--file", file, context);
	return process__run(strings__strv(args), name, error);
}

/* Without a @mirror, mmdebstrap takes Debian's own, and adds the release's updates and security. */
static bool make_root(const struct recipe *recipe, const char *mirror, const char *tarball,
		      GError **error)
{
	g_auto(GStrv) suite_arch = g_strsplit(recipe->base, ":", 2);
	g_autoptr(GPtrArray) args =
		strings__new(STRV("mmdebstrap", "--variant=apt", "--format=tar"));

	/* Without root, only the unshare mode makes a tree whose files belong to root. */
	strings__printf(args, "--mode=%s", geteuid() ? "unshare" : "root");
	/* It is one that the host runs by itself, such as i386: no emulator is to be looked for. */
	if (suite_arch[1])
		strings__add(args, "--architectures", suite_arch[1], "--skip=check/qemu");
	strings__add(args, "--dpkgopt=force-unsafe-io", suite_arch[0], tarball, mirror);
	return process__run(strings__strv(args), recipe->name, error);
}

/*
 * A release that has ended moves to its @archive, and mirrors drop it in their own time. So both
 * are tried, and first the user's @mirror if there is one.
 */
static bool make_archived_root(const struct recipe *recipe, const char *mirror, const char *archive,
			       const char *tarball, GError **error)
{
	const char *first = mirror ?: archive;
	const char *second = mirror ? archive : DEBIAN_MIRROR;

	if (make_root(recipe, first, tarball, NULL))
		return true;
	if (interrupted(error))
		return false;
	say("%s is tried again from %s", recipe->name, second);
	return make_root(recipe, second, tarball, error);
}

/* Make the image @tag, with little more than apt in it, from Debian's packages. */
static bool bootstrap(const struct recipe *recipe, const struct engine *engine, const char *scratch,
		      const char *tag, GError **error)
{
	g_autofree char *tarball = g_build_filename(scratch, "root.tar", NULL);
	const char *archive = g_environ_getenv(recipe->settings, "archive");
	const char *mirror = g_getenv("DM_DEBIAN_MIRROR");
	g_autofree char *id = NULL;

	if (mirror && !*mirror)
		mirror = NULL;
	if (archive ? !make_archived_root(recipe, mirror, archive, tarball, error) :
		      !make_root(recipe, mirror, tarball, error))
		return false;
	id = process__output(
		STRV(engine->program, "import", "--change",
		     "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		     tarball, tag),
		error);
	return id;
}

static bool put_file(const char *dir, const char *name, const char *text, GError **error)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	return g_file_set_contents(path, text, -1, error) &&
	       (!chmod(path, 0755) || file__error(path, error));
}

static bool put_list(const char *dir, const char *name, GPtrArray *words, GError **error)
{
	g_autofree char *text = NULL;

	strings__add(words, ""); /* for a last newline */
	text = strings__join(words, "\n");
	return put_file(dir, name, text, error);
}

/* The family's Containerfile, and after it the variables that are to stay in the image. */
static bool put_containerfile(const struct recipe *recipe, const char *dir, GError **error)
{
	g_autofree char *path = recipe__file(recipe, "Containerfile");
	g_autofree char *family = NULL;
	g_autoptr(GString) text = NULL;

	if (!g_file_get_contents(path, &family, NULL, error))
		return false;
	text = g_string_new(family);
	for_each_string(setting, recipe->settings) {
		int name = (int)strcspn(setting, "=");
		g_autofree char *value = g_shell_quote(setting + name + 1);

		if (g_ascii_isupper(*setting))
			g_string_append_printf(text, "\nENV %.*s=%s", name, setting, value);
	}
	return put_file(dir, "Dockerfile", text->str, error);
}

static bool put_context(const struct recipe *recipe, const char *dir, GError **error)
{
	g_autofree char *install = file__read_shipped("images/install", error);
	g_autoptr(GPtrArray) required = strings__new(NULL);
	g_autoptr(GPtrArray) optional = strings__new(NULL);

	return install && recipe__packages(recipe, "packages", required, optional, error) &&
	       file__make_dir(dir, error) && put_file(dir, "install", install, error) &&
	       put_list(dir, "required", required, error) &&
	       put_list(dir, "optional", optional, error) && put_containerfile(recipe, dir, error);
}

/* No layer is reused, or a second build would bring no newer package. */
static bool build_on(const char *base, const struct recipe *recipe, const struct engine *engine,
		     const char *context, bool pull, GError **error)
{
	g_autoptr(GPtrArray) args = build_command(engine, pull);
	const char *platform = g_environ_getenv(recipe->settings, "platform");

	strings__add(args, "--no-cache", "--force-rm", engine->podman ? "--layers=false" : NULL);
	strings__printf(args, "--tag=" OWN_PREFIX "%s", recipe->name);
	strings__printf(args, "--build-arg=base=%s", base);
	if (platform)
		strings__printf(args, "--platform=%s", platform);
	for_each_string(setting, recipe->settings) {
		if (g_ascii_islower(*setting))
			strings__printf(args, "--build-arg=%s", setting);
	}
	strings__add(args, context);
	return process__run(strings__strv(args), recipe->name, error);
}

bool recipe__build(const struct recipe *recipe, const struct engine *engine, const char *cache,
		   bool pull, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(cache, error);
	g_autofree char *context = scratch ? g_build_filename(scratch, "context", NULL) : NULL;
	g_autofree char *uuid = g_uuid_string_random();
	g_autofree char *base = g_strconcat("localhost/dm-base:", uuid, NULL);
	bool built;

	if (!scratch || !put_context(recipe, context, error))
		return false;
	say("making the image %s, which takes a few minutes", recipe->name);
	if (strchr(recipe->base, '/'))
		return build_on(recipe->base, recipe, engine, context, pull, error);
	if (!bootstrap(recipe, engine, scratch, base, error))
		return false;
	built = build_on(base, recipe, engine, context, false, error);
	g_free(process__output(STRV(engine->program, "rmi", base), NULL));
	return built;
}
