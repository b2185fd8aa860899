/*
 * This part of the library is for speed. Nine in ten of a compiler's calls look for a header, and a
 * stop in the tracer costs far more than such a call. So the image's files are opened untraced, and
 * a compiler reports its other headers itself, in batches.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tracer.h"

#define SLOTS 4096
#define NO_SYMLINKS 4 /* RESOLVE_NO_SYMLINKS */

/* Hashes of what a compiler has learnt. One that is pushed out is only learnt again. */
static uint64_t absent_names[SLOTS], searched_folders[SLOTS], absent_folders[SLOTS];
static uint64_t image_folders[SLOTS];
static char batch[8 * PATH_MAX], *batch_end = batch;
static bool is_tool, is_compiler, is_batching;

void add_event(enum event event, const char *text)
{
	char whole[strlen(text) + 2];
	int saved = errno;

	whole[0] = event;
	stpcpy(whole + 1, text);
	syscall(SYS_readlinkat, AT_EVENT, whole, NULL, 0);
	errno = saved;
}

static void add_to_batch(enum event event, const char *path)
{
	if (!is_batching)
		add_event(EVENT_BATCHING, "");
	is_batching = true;
	if (batch_end + strlen(path) + 3 > batch + sizeof(batch)) {
		add_event(EVENT_BATCH, batch);
		batch_end = batch;
	}
	batch_end += sprintf(batch_end, "%c%s" SEPARATOR, event, path);
}

__attribute__((destructor)) static void end_batching(void)
{
	if (is_batching) {
		add_to_batch(EVENT_BATCHED, "");
		add_event(EVENT_BATCH, batch);
	}
	is_compiler = is_batching = false;
}

void watch_tool(bool compiles)
{
	is_tool = true;
	is_compiler = compiles;
}

/* Returns whether @sum is new to @set. */
static bool learn(uint64_t *set, uint64_t sum)
{
	bool is_new = set[sum % SLOTS] != sum;

	set[sum % SLOTS] = sum;
	return is_new;
}

static uint64_t hash_folder(const char *path)
{
	return hash(HASH_START, path, strrchr(path, '/') - path);
}

static bool is_in_absent_folder(const char *path)
{
	uint64_t sum = is_compiler ? hash_folder(path) : 0;

	return is_compiler && absent_folders[sum % SLOTS] == sum;
}

/* With NO_SYMLINKS as @resolve, a path that opens or is absent is a real path. */
static int open_untraced(const char *path, int flags, int resolve)
{
	const uint64_t how[3] = { flags, 0, resolve };

	if (is_in_absent_folder(path)) {
		errno = ENOENT;
		return -1;
	}
	if (resolve)
		return (int)syscall(SYS_openat2, AT_UNTRACED, path, how, sizeof(how));
	return (int)syscall(SYS_openat, AT_UNTRACED, path, flags);
}

/* Most misses are in folders that do not exist. Returns whether this is its folder's first. */
static bool note_miss(const char *path, int resolve)
{
	uint64_t sum = hash_folder(path);
	bool first = learn(searched_folders, sum);
	char folder[PATH_MAX];
	int fd = 0;

	if (first) {
		fd = open_untraced(folder_of(path, folder), O_PATH | O_CLOEXEC, resolve);
		if (fd >= 0)
			close(fd);
		else if (errno == ENOENT)
			learn(absent_folders, sum);
	}
	errno = ENOENT;
	return first;
}

static bool is_plain(const char *path)
{
	return path && *path && !strstr(path, "/.") && *path != '.' && !strchr(path, *SEPARATOR) &&
	       path[strlen(path) - 1] != '/';
}

static int open_in_image(const char *path, int flags)
{
	int fd = open_untraced(path, flags, 0);
	char folder[PATH_MAX];

	if (fd < 0 && errno == ENOENT && is_compiler)
		note_miss(path, 0);
	if (fd >= 0 && is_tool && !(flags & O_PATH) && learn(image_folders, hash_folder(path)))
		(is_compiler ? add_to_batch : add_event)(EVENT_IMAGE_FOLDER,
							 folder_of(path, folder));
	return fd;
}

/* Put the absolute form of @name in @path, with single slashes. @path has PATH_MAX bytes. */
static bool make_absolute(const char *name, char *path)
{
	char *end = path;

	if (*name != '/') {
		if (!getcwd(path, PATH_MAX - 1))
			return false;
		end = stpcpy(strchr(path, '\0'), "/");
	}
	for (; *name && end < path + PATH_MAX - 1; name++) {
		if (*name != '/' || end == path || end[-1] != '/')
			*end++ = *name;
	}
	*end = '\0';
	return !*name && is_plain(path);
}

static void report_no_header(const char *path, bool in_output)
{
	const char *name = strrchr(path, '/');
	bool new_name = learn(absent_names, hash(HASH_START + in_output, name, strlen(name)));

	if ((note_miss(path, NO_SYMLINKS) && in_output) || new_name)
		add_to_batch(EVENT_NO_HEADER, path);
}

/* Returns false if the tracer must see this call after all. */
static bool open_header(const char *name, int flags, int *fd)
{
	static __thread char path[PATH_MAX];
	bool in_output;
	struct stat st;

	if (!make_absolute(name, path))
		return false;
	in_output = is_within(path, TRACER_OUTPUT);
	if (!in_output && !is_within(path, TRACER_SOURCE))
		return false;
	*fd = open_untraced(path, flags, NO_SYMLINKS);
	if (*fd < 0 && errno == ENOENT) {
		if (flags & O_PATH) /* a stat(), which is not of a header */
			add_to_batch(EVENT_ABSENT, path);
		else
			report_no_header(path, in_output);
		errno = ENOENT;
		return true;
	}
	/* The output may be changing, so the tracer must know just when a file there is read. */
	if (*fd >= 0 && !in_output && !fstat(*fd, &st)) {
		add_to_batch(S_ISDIR(st.st_mode) ? EVENT_FOLDER : EVENT_READ, path);
		return true;
	}
	if (*fd >= 0)
		close(*fd);
	return false;
}

/* The labels give these libc's names, whatever libc's headers do to those names. */
int wrap_open(const char *path, int flags, ...) __asm__("open");
int wrap_open64(const char *path, int flags, ...) __asm__("open64") __attribute__((alias("open")));
char *wrap_realpath(const char *path, char *result) __asm__("realpath");
ssize_t wrap_readlink(const char *path, char *target, size_t size) __asm__("readlink");
ssize_t wrap_fortified_readlink(const char *path, char *target,
				size_t size) __asm__("__readlink_chk")
	__attribute__((alias("readlink")));

/* clang asks this of each header that it has opened. */
ssize_t wrap_readlink(const char *path, char *target, size_t size)
{
	bool is_open = is_compiler && starts_with(path, "/proc/self/fd/");

	return syscall(SYS_readlinkat, is_open ? AT_UNTRACED : AT_FDCWD, path, target, size);
}

/* With 32 bits there are several kinds of struct stat, and glibc before 2.33 exports no stat(). */
#if defined(__LP64__) && !defined(_STAT_VER)
int wrap_stat(const char *path, struct stat *st) __asm__("stat");
int wrap_stat64(const char *path, struct stat *st) __asm__("stat64") __attribute__((alias("stat")));

/* clang asks this of each folder in which it would look, and a shell of each in its PATH. */
int wrap_stat(const char *path, struct stat *st)
{
	int fd, result;

	if (is_plain(path) && is_within(path, "/usr"))
		return fstatat(AT_UNTRACED, path, st, 0);
	if (!is_compiler || !is_plain(path) || !open_header(path, O_PATH | O_CLOEXEC, &fd))
		return fstatat(AT_FDCWD, path, st, 0);
	if (fd < 0)
		return -1;
	result = fstat(fd, st);
	close(fd);
	return result;
}
#endif

int wrap_open(const char *path, int flags, ...)
{
	bool reads = !(flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) && is_plain(path);
	va_list rest;
	int fd, mode;

	flags |= O_LARGEFILE;
	if (reads && is_within(path, "/usr"))
		return open_in_image(path, flags);
	if (reads && is_compiler && open_header(path, flags, &fd))
		return fd;
	va_start(rest, flags);
	mode = va_arg(rest, int); /* NOLINT(clang-analyzer-valist.*): it misses the va_start() */
	va_end(rest);
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

char *wrap_realpath(const char *path, char *result)
{
	static __typeof__(wrap_realpath) *real;
	char found[PATH_MAX], link[32];
	long length = 0;

	if (is_plain(path) && is_within(path, "/usr")) {
		int fd = open_in_image(path, O_PATH | O_CLOEXEC);

		if (fd < 0)
			return NULL;
		sprintf(link, "/proc/self/fd/%d", fd);
		length = syscall(SYS_readlinkat, AT_UNTRACED, link, found, sizeof(found) - 1);
		close(fd);
	}
	real = real ?: (__typeof__(real))dlsym(RTLD_NEXT, "realpath");
	if (length > 0)
		found[length] = '\0';
	else if (!real(path, found))
		return NULL;
	return result ? memcpy(result, found, strlen(found) + 1) : strdup(found);
}
