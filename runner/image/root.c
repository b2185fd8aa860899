#include "image/root.h"

#include "cache/cache.h"

#define EXPORT_SECONDS 1800
#define INIT_SOURCE "images/kernels/init.c"
#define INITRAMFS_SOURCE "images/kernels/initramfs.c"

/*
 * The root is read-only, so whatever init mounts on must be there. An image that cannot link
 * statically can still boot a kernel that needs no initramfs.
 */
static const char furnish[] =
	"mkdir -p proc sys dev root run tmp var/tmp lib/modules ." SOURCE_DIR " && "
	"{ printf '%s' \"$2\" | \"$0\" -xc - -static -s -o ." GUEST_INITRAMFS_INIT " 2>/dev/null; "
	"printf '%s' \"$1\" | \"$0\" -xc - -o ." GUEST_INIT "; }";

char *root__id(const struct image *image)
{
	g_autofree char *init = file__read_shipped(INIT_SOURCE, NULL);
	g_autofree char *initramfs = file__read_shipped(INITRAMFS_SOURCE, NULL);

	return digest__of(STRV(image->id, furnish, init, initramfs));
}

bool root__furnish(const struct image *image, struct sandbox *sandbox, const char *dir,
		   GError **error)
{
	g_autofree char *cc = image__program(image, image__has(image, "gcc") ? "gcc" : "clang");
	g_autofree char *init = file__read_shipped(INIT_SOURCE, error);
	g_autofree char *initramfs = init ? file__read_shipped(INITRAMFS_SOURCE, error) : NULL;
	const struct command command = { .argv = STRV("sh", "-c", furnish, cc, init, initramfs),
					 .dir = dir };
	g_autofree char *output = NULL;
	g_autofree char *error_line = NULL;

	if (!initramfs || !sandbox__run(sandbox, &command, EXPORT_SECONDS, &output))
		return initramfs;
	error_line = process__error_line(output);
	return bad_machine(error, "its init was not built: %s", error_line);
}

bool root__unpack(const char *tarball, const char *id, const char *cache, GError **error)
{
	g_autoptr(scratch_dir) dir = scratch_dir__new(cache, error);
	g_autofree char *root = cache__root_dir(cache, id);

	return dir && unpack(tarball, dir, error) && cache__publish(dir, root, error);
}

static bool write_tarball(const struct image *image, const struct engine *engine,
			  const char *tarball, GError **error)
{
	const struct container container = { .image = image, .user = USER_ROOT };
	struct sandbox *sandbox = sandbox__start(engine, &container, EXPORT_SECONDS, NULL, error);
	g_autoptr(GPtrArray) export = engine__command(engine, "export");
	g_autofree char *exported = NULL;

	if (!sandbox)
		return false;
	strings__add(export, "--output", tarball, sandbox__name(sandbox));
	if (root__furnish(image, sandbox, "/", error))
		exported = process__ask(strings__strv(export), EXPORT_SECONDS, error);
	sandbox__stop(sandbox, NULL);
	return exported;
}

static bool make_root(const struct image *image, const struct engine *engine, const char *cache,
		      const char *id, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(cache, error);
	g_autofree char *tarball = scratch ? g_build_filename(scratch, "root.tar", NULL) : NULL;

	return scratch && write_tarball(image, engine, tarball, error) &&
	       root__unpack(tarball, id, cache, error);
}

char *root__export(const struct image *image, const struct engine *engine, const char *cache,
		   GError **error)
{
	static GMutex one_at_a_time; /* an image's kernel cells all start together */
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&one_at_a_time);
	g_autofree char *id = root__id(image);
	g_autofree char *root = cache__root_dir(cache, id);

	cache__touch(root);
	if (g_file_test(root, G_FILE_TEST_IS_DIR) || make_root(image, engine, cache, id, error))
		return g_steal_pointer(&root);
	g_prefix_error(error, "making a root of %s: ", image->name);
	return NULL;
}
