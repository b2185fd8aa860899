#include "image/kernel_store.h"

#include "cache/cache.h"
#include "image/kernel_import.h"

#define BUILD_IT "; type: dm kernels build -s KERNEL_SOURCE %s"

void kernel__free(void *data)
{
	struct kernel *kernel = data;

	if (!kernel)
		return;
	g_free(kernel->name);
	g_free(kernel->option);
	g_free(kernel->id);
	g_free(kernel->missing);
	g_free(kernel->release);
	g_free(kernel);
}

GPtrArray *kernels__list(const char *cache)
{
	g_autofree char *dir = g_build_filename(cache, CACHE_KERNEL_NAMES, NULL);
	g_auto(GStrv) built = file__list(dir);
	GPtrArray *names = fragments__list();

	for_each_string(name, built) {
		strings__add_once(names, name);
	}
	return names;
}

bool kernel__store(const struct fragment *fragment, const char *id, const char *cache,
		   GError **error)
{
	g_autofree char *dir = g_build_filename(cache, CACHE_KERNEL_NAMES, NULL);
	g_autofree char *path = g_build_filename(dir, fragment->name, NULL);
	g_autofree char *options = fragment__text(fragment);
	g_autoptr(json_t) json = json_pack("{ss ss}", "id", id, "options", options);

	return file__make_dir(dir, error) && json__save(json, path, error);
}

/* A kernel whose fragment has changed is no longer what its name says. */
static bool find_built(struct kernel *kernel, const char *cache, GError **error)
{
	g_autofree char *path = g_build_filename(cache, CACHE_KERNEL_NAMES, kernel->name, NULL);
	g_autoptr(json_t) json = json__load(path, NULL);
	g_autofree char *dir = cache__kernel_dir(cache, json__string(json, "id") ?: "none");
	g_autofree char *release = file__read_beneath(dir, KERNEL_RELEASE);
	g_autoptr(GPtrArray) names = fragments__list();
	g_autoptr(fragment_t) fragment = NULL;
	g_autofree char *options = NULL;

	if (!release || strings__has(names, kernel->name)) {
		fragment = fragment__load(kernel->name, error);
		if (!fragment)
			return false;
		options = fragment__text(fragment);
	}
	if (!release) {
		kernel->missing = g_strdup_printf("not built" BUILD_IT, kernel->name);
	} else if (options && g_strcmp0(options, json__string(json, "options")) != 0) {
		kernel->missing = g_strdup_printf("older than its fragment" BUILD_IT, kernel->name);
	} else {
		kernel->id = g_strdup(json__string(json, "id"));
		kernel->release = text__one_line(release);
	}
	return true;
}

static bool import(struct kernel *kernel, const char *path, const char *cache, GError **error)
{
	/* The shell does not expand a tilde after "NAME=" or a comma. */
	g_autofree char *home = g_str_has_prefix(path, "~/") ?
					g_build_filename(g_get_home_dir(), path + 1, NULL) :
					NULL;

	kernel->id = kernel__import(home ?: path, cache, error);
	g_prefix_error(error, "%s: ", path);
	return kernel->id;
}

static bool find_stored(struct kernel *kernel, const char *path, const char *cache, GError **error)
{
	g_autofree char *dir = NULL;
	g_autofree char *file = NULL;

	if (path ? !import(kernel, path, cache, error) : !find_built(kernel, cache, error))
		return false;
	if (!kernel->id)
		return true;
	dir = cache__kernel_dir(cache, kernel->id);
	file = g_build_filename(dir, KERNEL_FILE, NULL);
	cache__touch(dir);
	kernel->machine = machine__of_kernel(file);
	return true;
}

struct kernel *kernel__find(const char *word, const char *cache, GError **error)
{
	g_autoptr(kernel_t) kernel = g_new0(struct kernel, 1);
	g_autoptr(GPtrArray) names = kernels__list(cache);
	const char *path = kernel__path(word);
	bool reserved;

	kernel->name = kernel__name(word);
	kernel->option = text__one_line(word);
	/* A user's own kernel keeps its name, even if that is one of these two. */
	reserved = !path && !strings__has(names, kernel->name);
	if (reserved && !strcmp(kernel->name, "distro"))
		kernel->kind = KERNEL_DISTRO;
	else if (reserved && !strcmp(kernel->name, "host"))
		kernel->kind = KERNEL_HOST;
	else if (!find_stored(kernel, path, cache, error))
		return NULL;
	return g_steal_pointer(&kernel);
}
