#include "image/kernel_import.h"

#include <glob.h>
#include <stdint.h>

#include "cache/cache.h"
#include "sandbox/machine.h"

#define DEPMOD_SECONDS 1800
#define PACKAGES STRV("*.deb", "*.rpm", "*.apk", "*.pkg.tar.zst")
/* These lie beside a kernel's packages after "make bindeb-pkg", and can be huge. */
#define NOT_FOR_BOOTING \
	STRV("*-dbg_*", "*-debuginfo-*", "*-devel-*", "*-headers-*", "*-libc-dev_*", "*.src.rpm")

/* A guest needs these before it has a root, unless they are built in. */
#define BOOT_MODULES STRV("virtio_pci", "virtio_ccw", "virtio_console", "9pnet_virtio", "9p")

/* Where a kernel's parts were found. */
struct parts {
	char *kernel;
	char *release; /* NULL if it has no modules */
	char *modules; /* the folder that @files are in */
	GPtrArray *files; /* the modules, and kbuild's lists of them */
};

static void parts__clear(struct parts *parts)
{
	g_free(parts->kernel);
	g_free(parts->release);
	g_free(parts->modules);
	g_clear_pointer(&parts->files, g_ptr_array_unref);
}

typedef struct parts parts_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(parts_t, parts__clear)

/* The paths that match @pattern in @dir, which is no pattern and may be NULL. */
static GPtrArray *find_paths(const char *dir, const char *pattern)
{
	g_autofree char *escaped = g_regex_escape_string(dir ?: "", -1);
	g_autofree char *whole = g_build_filename(escaped, pattern, NULL);
	glob_t found = { 0 };
	GPtrArray *paths;

	glob(whole, GLOB_BRACE, NULL, &found);
	paths = strings__new(const_strv(found.gl_pathv));
	globfree(&found);
	return paths;
}

/* A kernel's file has its release at the end of its name, or in its header or banner. */
static bool has_release(const char *kernel, GBytes *bytes, const char *release)
{
	g_autofree char *suffix = g_strconcat("-", release, NULL);
	g_autofree char *banner = g_strconcat(release, " (", NULL);

	return g_str_has_suffix(kernel, suffix) ||
	       memmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), banner,
		      strlen(banner));
}

static void list_installed_modules(struct parts *parts)
{
	g_autoptr(GTree) listing = listing__new(parts->modules);

	parts->files = strings__new(NULL);
	for_each_listed(node, listing) {
		const char *name = g_tree_node_key(node);
		const struct stat *st = g_tree_node_value(node);

		if (S_ISREG(st->st_mode) &&
		    text__matches_any(STRV("*.ko", "*.ko.*", "/modules.order", "/modules.builtin",
					   "/modules.builtin.modinfo"),
				      name))
			strings__add(parts->files, name);
	}
}

/*
 * Modules are in lib/modules beside the kernel's folder, as in /boot or a package; or the kernel is
 * among them, as on Fedora. A copy of one of this host's kernels finds the host's.
 */
static void find_installed_modules(struct parts *parts)
{
	g_autofree char *dir = g_path_get_dirname(parts->kernel);
	g_autoptr(GPtrArray) folders = find_paths(dir, "{.,{.,..}/{,usr/}lib/modules/*}/kernel");
	g_autoptr(GPtrArray) hosts = find_paths(NULL, "/lib/modules/*/kernel");
	g_autoptr(GBytes) bytes = file__bytes(parts->kernel);

	strings__extend(folders, strings__strv(hosts));
	for_each_string(folder, bytes ? strings__strv(folders) : NULL) {
		g_autofree char *modules = g_canonicalize_filename("..", folder);
		g_autofree char *release = g_path_get_basename(modules);
		g_autofree char *copy = g_build_filename(modules, "vmlinuz", NULL);

		if (!has_release(parts->kernel, bytes, release) &&
		    !file__same_contents(parts->kernel, copy))
			continue;
		parts->modules = g_steal_pointer(&modules);
		parts->release = g_steal_pointer(&release);
		list_installed_modules(parts);
		return;
	}
}

/* Only modules.order says which modules are of the last build. It names objects since 6.2. */
static void find_built_modules(struct parts *parts, const char *folder)
{
	g_autofree char *order = file__read_beneath(folder, "modules.order");
	g_autofree char *release = file__read_beneath(folder, "include/config/kernel.release");
	g_auto(GStrv) lines = text__lines(order);

	if (!lines[0] || !release)
		return;
	parts->modules = g_strdup(folder);
	parts->release = g_strcanon(text__one_line(release),
				    G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.+~-", '-');
	parts->files =
		strings__new(STRV("modules.order", "modules.builtin", "modules.builtin.modinfo"));
	for_each_string(line, lines) {
		g_autofree char *stem = text__capture(line, "^(\\w(?!.*\\.\\.).*)\\.k?o$");

		if (stem)
			strings__printf(parts->files, "%s.ko", stem);
	}
}

/* Is @path a build folder, or the kernel in one? */
static bool find_built(struct parts *parts, const char *path)
{
	for_each(const struct machine, machine, machines__all()) {
		g_autofree char *tail = g_strconcat("/", machine->kernel, NULL);
		g_autofree char *folder = g_strndup(
			path, strlen(path) - (g_str_has_suffix(path, tail) ? strlen(tail) : 0));
		g_autofree char *kernel = g_strconcat(folder, tail, NULL);

		if (g_file_test(kernel, G_FILE_TEST_IS_REGULAR)) {
			parts->kernel = g_steal_pointer(&kernel);
			find_built_modules(parts, folder);
			return true;
		}
	}
	return false;
}

/* Find the one kernel that is installed below @root, which may have been unpacked from packages. */
static bool find_installed(struct parts *parts, const char *root, GError **error)
{
	g_autoptr(GPtrArray) paths =
		find_paths(root, "{boot/vmlinu[xz]-*,{,usr/}lib/modules/*/vmlinu[xz]{,.unsigned}}");

	for_each_string(path, strings__strv(paths)) {
		g_autofree char *kernel = file__beneath(root, path + strlen(root));

		if (kernel && parts->kernel && !file__same_contents(kernel, parts->kernel))
			return bad_input(error,
					 "there are several kernels; give one, or its packages");
		parts->kernel = parts->kernel ?: g_steal_pointer(&kernel);
	}
	if (!parts->kernel)
		return bad_input(error, "there is no kernel to be read there; if it is in "
					"several packages, give their folder or a pattern");
	find_installed_modules(parts);
	return true;
}

static bool copy_modules(const struct parts *parts, const char *to, GError **error)
{
	for_each_string(name, strings__strv(parts->files)) {
		g_autofree char *from = file__beneath(parts->modules, name);
		g_autofree char *copy = g_build_filename(to, name, NULL);
		g_autofree char *dir = g_path_get_dirname(copy);

		/* A module that is not built yet is missed only if a guest needs it. */
		if (from && !(file__make_dir(dir, error) && file__copy(from, copy, error)))
			return false;
	}
	return true;
}

/* Some builds of depmod look in usr/lib/modules, and a user's PATH may lack its folder. */
static bool run_depmod(const char *dir, const char *release, GError **error)
{
	g_autofree char *usr = g_build_filename(dir, "usr", NULL);
	g_autofree char *path = g_strconcat("PATH=/usr/sbin:/sbin:", g_getenv("PATH"), NULL);
	g_autofree char *output = NULL;

	if (symlink(".", usr))
		return file__error(usr, error);
	output = process__ask(
		STRV("env", path, "depmod", "--config=/dev/null", "--basedir", dir, "--", release),
		DEPMOD_SECONDS, error);
	unlink(usr);
	g_prefix_error(error, "indexing its modules, which takes depmod from the package kmod: ");
	return output;
}

/* A line of modules.dep has a module and then all that it needs, the last of which loads first. */
static void add_with_dependencies(GPtrArray *files, const char *dependencies, const char *name)
{
	g_autofree char *line =
		text__capture(dependencies, "^((?:[^:\\n]*/)?%s\\.ko[.\\w]*:.*)", name);
	g_auto(GStrv) words = text__split(line, ": ");

	for (unsigned int i = g_strv_length(words); i--;)
		strings__add(files, strings__has(files, words[i]) ? NULL : words[i]);
}

/* They are decompressed, because not every kernel can do that by itself. */
static bool copy_boot_modules(const char *modules, const char *dir, GError **error)
{
	g_autofree char *dependencies = file__read_beneath(modules, "modules.dep");
	g_autofree char *to = g_build_filename(dir, KERNEL_BOOT_MODULES, NULL);
	g_autoptr(GPtrArray) files = strings__new(NULL);
	unsigned int number = 0;

	for_each_string(name, BOOT_MODULES)
		add_with_dependencies(files, dependencies ?: "", name);
	for_each_string(file, strings__strv(files)) {
		g_autofree char *from = g_build_filename(modules, file, NULL);
		g_autofree char *name = text__capture(file, "([^/.]*)\\.ko[^/]*$");
		g_autofree char *copy = g_strdup_printf("%s/%02u-%s.ko", to, number++, name);

		if (!file__make_dir(to, error) || !decompress(from, copy, error))
			return false;
	}
	return true;
}

/*
 * Fedora's arm64 kernel is an EFI program that holds a compressed one, which QEMU can unpack only
 * if that is gzip.
 */
static bool copy_kernel(const char *from, const char *dir, GError **error)
{
	g_autofree char *to = g_build_filename(dir, KERNEL_FILE, NULL);
	g_autofree char *payload = g_build_filename(dir, "payload", NULL);
	g_autoptr(GBytes) bytes = file__bytes(from);
	gsize size = 0;
	const char *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
	struct {
		char magic[8];
		guint32 offset, size;
	} header;
	gsize offset, length;

	if (size < sizeof(header) || memcmp(data, "MZ\0\0zimg", sizeof(header.magic)) != 0)
		return file__copy(from, to, error);
	memcpy(&header, data, sizeof(header));
	offset = GUINT32_FROM_LE(header.offset);
	length = GUINT32_FROM_LE(header.size);
	if (offset > size || length > size - offset)
		return bad_input(error, "it is a compressed kernel that is cut short");
	return g_file_set_contents(payload, data + offset, length, error) &&
	       decompress(payload, to, error) && (!unlink(payload) || file__error(payload, error));
}

/* It is a copy, so that the kernel cannot change under a run. */
static bool store(const struct parts *parts, const char *cache, const char *final, GError **error)
{
	g_autoptr(scratch_dir) dir = scratch_dir__new(cache, error);
	g_autofree char *modules =
		g_build_filename(dir ?: "", KERNEL_MODULES, parts->release, NULL);

	if (!dir || !copy_kernel(parts->kernel, dir, error))
		return false;
	if (parts->release) {
		say("copying and indexing the modules of Linux %s", parts->release);
		if (!file__make_dir(modules, error) || !copy_modules(parts, modules, error) ||
		    !run_depmod(dir, parts->release, error) ||
		    !copy_boot_modules(modules, dir, error))
			return false;
	}
	return cache__publish(dir, final, error);
}

/* A build's modules can be gigabytes, so each counts by its size and its time of last change. */
static char *name_parts(const struct parts *parts, GError **error)
{
	g_autoptr(digest_t) sum = digest__new();

	if (!digest__contents(sum, parts->kernel, error))
		return NULL;
	for_each_string(name, parts->files ? strings__strv(parts->files) : NULL) {
		g_autofree char *path = g_build_filename(parts->modules, name, NULL);
		g_autofree char *stamp = NULL;
		struct stat st = { 0 };

		stat(path, &st);
		stamp = g_strdup_printf("%s %jd %jd.%ld", path, (intmax_t)st.st_size,
					(intmax_t)st.st_ctim.tv_sec, st.st_ctim.tv_nsec);
		digest__text(sum, stamp);
	}
	return digest__finish(sum);
}

static char *import_files(const char *path, const char *cache, GError **error)
{
	g_autofree char *real = realpath(path, NULL);
	g_auto(parts_t) parts = { 0 };
	g_autofree char *id = NULL;
	g_autofree char *dir = NULL;
	struct stat st;

	if (!real || stat(real, &st) || !(S_ISDIR(st.st_mode) || st.st_size))
		return bad_input_ptr(error, "there is no kernel to be read there");
	if (access(real, R_OK))
		return bad_input_ptr(
			error,
			"you may not read it; have root make you a copy under the same name");
	if (!find_built(&parts, real) && S_ISREG(st.st_mode)) {
		parts.kernel = g_strdup(real);
		find_installed_modules(&parts);
	}
	if (parts.kernel || find_installed(&parts, real, error))
		id = name_parts(&parts, error);
	dir = id ? cache__kernel_dir(cache, id) : NULL;
	return id && (g_file_test(dir, G_FILE_TEST_IS_DIR) || store(&parts, cache, dir, error)) ?
		       g_steal_pointer(&id) :
		       NULL;
}

/* A .deb is an archive that holds the archive of its files. */
static bool unpack_package(const char *package, const char *root, const char *cache, GError **error)
{
	g_autoptr(scratch_dir) outer = NULL;
	g_autoptr(GPtrArray) inner = NULL;

	if (!text__matches("*.deb", package))
		return unpack(package, root, error);
	outer = scratch_dir__new(cache, error);
	if (!outer || !unpack(package, outer, error))
		return false;
	inner = find_paths(outer, "data.tar*");
	return inner->len ? unpack(inner->pdata[0], root, error) :
			    bad_input(error, "it is no Debian package");
}

/* Some distros have a kernel in one package and its modules, 9p among them, in another. */
static bool has_its_modules(const struct parts *parts, const char *root, GError **error)
{
	g_autoptr(GPtrArray) configs =
		find_paths(root, "{boot/config-*,{,usr/}lib/modules/*/config}");
	g_autofree char *config =
		configs->len ? file__read_beneath(root, (char *)configs->pdata[0] + strlen(root)) :
			       NULL;

	if (config ? !!strstr(config, "\nCONFIG_9P_FS=y") : !!parts->files)
		return true;
	if (config && !strstr(config, "\nCONFIG_9P_FS=m"))
		return bad_input(error, "this kernel has no CONFIG_9P_FS, which a guest needs");
	for_each_string(name, parts->files ? strings__strv(parts->files) : NULL) {
		if (text__matches("*/9p.ko*", name))
			return true;
	}
	return bad_input(
		error,
		"its modules, or 9p among them, are in another package; give the folder of all of "
		"the kernel's packages, or a pattern for them");
}

static bool store_packages(const GPtrArray *packages, const char *cache, const char *final,
			   GError **error)
{
	g_autoptr(scratch_dir) root = scratch_dir__new(cache, error);
	g_auto(parts_t) parts = { 0 };

	for_each_string(package, root ? strings__strv(packages) : NULL) {
		if (!unpack_package(package, root, cache, error)) {
			if (packages->len > 1)
				g_prefix_error(error, "%s: ", package);
			return false;
		}
	}
	return root && find_installed(&parts, root, error) &&
	       has_its_modules(&parts, root, error) && store(&parts, cache, final, error);
}

static char *import_packages(const GPtrArray *packages, const char *cache, GError **error)
{
	g_autoptr(digest_t) sum = digest__new();
	g_autofree char *id = NULL;
	g_autofree char *dir = NULL;

	for_each_string(package, strings__strv(packages)) {
		if (!digest__contents(sum, package, error))
			return NULL;
	}
	id = digest__finish(sum);
	dir = cache__kernel_dir(cache, id);
	return g_file_test(dir, G_FILE_TEST_IS_DIR) || store_packages(packages, cache, dir, error) ?
		       g_steal_pointer(&id) :
		       NULL;
}

static GPtrArray *only_packages(const GPtrArray *files)
{
	GPtrArray *packages = strings__new(NULL);

	for_each_string(file, strings__strv(files)) {
		g_autofree char *name = g_path_get_basename(file);

		if (text__matches_any(PACKAGES, name) && !text__matches_any(NOT_FOR_BOOTING, name))
			strings__add(packages, file);
	}
	return packages;
}

char *kernel__import(const char *path, const char *cache, GError **error)
{
	bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
	g_autoptr(GPtrArray) matches = exists ? strings__new(STRV(path)) : find_paths(NULL, path);
	g_autoptr(GPtrArray) inside = find_paths(path, "*");
	g_autoptr(GPtrArray) packages = only_packages(inside->len ? inside : matches);
	g_auto(parts_t) built = { 0 };

	if (packages->len && !find_built(&built, path))
		return import_packages(packages, cache, error);
	if (matches->len <= 1)
		return import_files(matches->len ? matches->pdata[0] : path, cache, error);
	return bad_input_ptr(error, "it matches %u files; give one kernel", matches->len);
}
