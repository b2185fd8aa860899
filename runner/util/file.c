#include "util/file.h"

#include <sys/file.h>

#include "util/self.h"
#include "util/strings.h"
#include "util/text.h"

#define TEXT_FILE_MAX (16 << 20)

bool file__error(const char *path, GError **error)
{
	return bad_machine(error, "%s: %s", path, g_strerror(errno));
}

bool file__make_dir(const char *path, GError **error)
{
	return !g_mkdir_with_parents(path, 0777) || file__error(path, error);
}

void file__sync(const char *path)
{
	g_autoptr(FILE) file = fopen(path, "re");

	if (file)
		fsync(fileno(file));
}

/* NFS passes a lock on to its server only for a regular file, which must be open for writing. */
int file__open_lock(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, ".lock", NULL);
	int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0666);

	fchmod(fd, 0666); /* for a folder that several users share */
	return fd;
}

file_lock *file__lock(const char *dir)
{
	FILE *file = fdopen(file__open_lock(dir), "r+");

	if (file)
		flock(fileno(file), LOCK_EX);
	return file;
}

scratch_dir *scratch_dir__new(const char *cache, GError **error)
{
	g_autofree char *parent = g_build_filename(cache, SCRATCH_FOLDER, NULL);
	g_autofree char *dir = g_build_filename(parent, SCRATCH_PREFIX "XXXXXX", NULL);

	if (g_mkdir_with_parents(parent, 0700) || !g_mkdtemp(dir)) {
		file__error(parent, error);
		return NULL;
	}
	return g_steal_pointer(&dir);
}

void scratch_dir__remove(scratch_dir *dir)
{
	if (dir)
		file__remove_tree(dir);
	g_free(dir);
}

GStrv file__list(const char *dir)
{
	g_autoptr(GDir) handle = g_dir_open(dir, 0, NULL);
	GPtrArray *names = g_ptr_array_new();

	for (const char *name; handle && (name = g_dir_read_name(handle));)
		g_ptr_array_add(names, g_strdup(name));
	strings__sort(names);
	g_ptr_array_add(names, NULL);
	return (GStrv)g_ptr_array_free(names, false);
}

void file__remove_tree(const char *path)
{
	g_auto(GStrv) names = NULL;
	struct stat st;

	if (!unlink(path) || lstat(path, &st) || !S_ISDIR(st.st_mode))
		return;
	chmod(path, 0700); /* a build may leave a folder read-only */
	names = file__list(path);
	for_each_string(name, names) {
		g_autofree char *child = g_build_filename(path, name, NULL);

		file__remove_tree(child);
	}
	rmdir(path);
}

char *file__beneath(const char *root, const char *name)
{
	g_autofree char *path = g_build_filename(root, name, NULL);
	g_autofree char *real_root = realpath(root, NULL);
	g_autofree char *real = realpath(path, NULL);

	if (!real_root || !real || !g_str_has_prefix(real, real_root) ||
	    real[strlen(real_root)] != '/' || !g_file_test(real, G_FILE_TEST_IS_REGULAR))
		return NULL;
	return g_steal_pointer(&real);
}

char *file__read_beneath(const char *root, const char *name)
{
	g_autofree char *path = file__beneath(root, name);
	struct stat st;

	return path && !stat(path, &st) && st.st_size <= TEXT_FILE_MAX ? file__text(path) : NULL;
}

char *file__text(const char *path)
{
	char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return text;
}

char *file__read_shipped(const char *name, GError **error)
{
	g_autofree char *path = self__shipped(name);
	char *text = NULL;

	g_file_get_contents(path, &text, NULL, error);
	return text;
}

GBytes *file__bytes(const char *path)
{
	char *bytes;
	gsize size;

	return g_file_get_contents(path, &bytes, &size, NULL) ? g_bytes_new_take(bytes, size) :
								NULL;
}

GBytes *file__rest(FILE *file, GError **error)
{
	long offset = ftell(file);
	g_autoptr(GIOChannel) channel = g_io_channel_unix_new(fileno(file));
	char *bytes = NULL;
	gsize size = 0;

	g_io_channel_set_encoding(channel, NULL, NULL);
	lseek(fileno(file), offset, SEEK_SET);
	if (g_io_channel_read_to_end(channel, &bytes, &size, error) != G_IO_STATUS_NORMAL)
		return NULL;
	return g_bytes_new_take(bytes, size);
}

bool file__copy(const char *from, const char *to, GError **error)
{
	g_autoptr(GFile) original = g_file_new_for_path(from);
	g_autoptr(GFile) copy = g_file_new_for_path(to);

	return g_file_copy(original, copy, G_FILE_COPY_NONE, NULL, NULL, NULL, error);
}

bool file__same_contents(const char *left, const char *right)
{
	g_autoptr(FILE) a = fopen(left, "re");
	g_autoptr(FILE) b = fopen(right, "re");
	char one[1 << 16], other[sizeof(one)];
	size_t size = sizeof(one);

	while (a && b && size == sizeof(one)) {
		size = fread(one, 1, sizeof(one), a);
		if (fread(other, 1, sizeof(other), b) != size || memcmp(one, other, size) != 0)
			return false;
	}
	return a && b && !ferror(a) && !ferror(b);
}

bool file__put(const char *dir, const char *name, const void *bytes, size_t size, GError **error)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	file__remove_tree(path);
	return g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT,
					0644, error) &&
	       (!fchmodat(AT_FDCWD, path, 0644, AT_SYMLINK_NOFOLLOW) || file__error(path, error));
}

bool file__put_text(const char *dir, const char *name, const char *text, GError **error)
{
	return file__put(dir, name, text, strlen(text), error);
}

bool file__put_shipped(const char *dir, const char *name, GError **error)
{
	g_autofree char *text = file__read_shipped(name, error);
	g_autofree char *base = g_path_get_basename(name);

	return text && file__put_text(dir, base, text, error);
}

char *file__read_text(const char *path, GError **error)
{
	g_autofree char *text = NULL;
	const char *problem = NULL;
	struct stat st;
	gsize size;

	if (stat(path, &st) || access(path, R_OK))
		problem = g_strerror(errno);
	else if (!S_ISREG(st.st_mode) || st.st_size > TEXT_FILE_MAX)
		problem = "it is not a file of up to 16 MB";
	else if (!g_file_get_contents(path, &text, &size, error))
		return NULL;
	else if (strlen(text) != size)
		problem = "it is not text in UTF-8";
	if (!problem)
		return text__printable(text, -1);
	return bad_input_ptr(error, "%s: %s", path, problem);
}
