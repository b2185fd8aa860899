#include "cache/cache.h"

#include <sys/file.h>

char *cache__source_dir(const char *cache, const char *snapshot)
{
	return g_build_filename(cache, CACHE_SOURCES, snapshot, NULL);
}

char *cache__kernel_dir(const char *cache, const char *id)
{
	return g_build_filename(cache, CACHE_KERNELS, id, NULL);
}

char *cache__root_dir(const char *cache, const char *id)
{
	return g_build_filename(cache, CACHE_ROOTS, id, NULL);
}

bool cache__publish(const char *dir, const char *final, GError **error)
{
	g_autofree char *parent = g_path_get_dirname(final);

	return file__make_dir(parent, error) && (!rename(dir, final) || errno == ENOTEMPTY ||
						 errno == EEXIST || file__error(final, error));
}

void cache__touch(const char *path)
{
	struct timespec times[2];

	clock_gettime(CLOCK_REALTIME, &times[0]); /* finer than the kernel's own stamps */
	times[1] = times[0];
	utimensat(AT_FDCWD, path, times, 0);
}

/* A lock is the process's, and so is its descriptor. */
static int lock = -1;

/* The lock survives an exec, for "dm shell". GSubprocess closes it in children. */
void cache__enter(const char *cache)
{
	if (lock < 0 && file__make_dir(cache, NULL))
		lock = file__open_lock(cache);
	flock(lock, LOCK_SH);
}

bool cache__claim(void)
{
	return !flock(lock, LOCK_EX | LOCK_NB);
}
