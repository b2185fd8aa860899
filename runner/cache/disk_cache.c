#include "cache/disk_cache.h"

#include <zstd.h>

#include "cache/cache.h"

/* Each build waits for this, and perf's objects shrink to a quarter even so. */
#define COMPRESSION_LEVEL 1
#define WRITERS 4
#define WAITING_ENTRIES_MAX 32 /* each is in memory */

char *disk_cache__name(const char *folder, GBytes *contents)
{
	g_autofree char *digest =
		digest__of_bytes(g_bytes_get_data(contents, NULL), g_bytes_get_size(contents));

	return g_build_filename(folder, digest, NULL);
}

bool disk_cache__touch(const struct disk_cache *disk, const char *name)
{
	if (disk->handed_over && g_hash_table_contains(disk->handed_over, name))
		return true;
	for_each_string(dir, STRV(disk->dir, disk->trusted)) {
		g_autofree char *path = g_build_filename(dir, name, NULL);

		if (!utimensat(AT_FDCWD, path, NULL, 0))
			return true;
	}
	return false;
}

/* It is not synced, because an entry that a power cut has damaged is never used. */
static bool write_entry(struct disk_cache *disk, const char *name, GBytes *contents)
{
	g_autofree char *path = g_build_filename(disk->dir, name, NULL);
	g_autofree char *folder = g_path_get_dirname(path);
	size_t room = ZSTD_compressBound(g_bytes_get_size(contents));
	g_autofree char *compressed = g_malloc(room);
	size_t size = ZSTD_compress(compressed, room, g_bytes_get_data(contents, NULL),
				    g_bytes_get_size(contents), COMPRESSION_LEVEL);

	if (ZSTD_isError(size) || !file__make_dir(folder, NULL) ||
	    !g_file_set_contents_full(
		    path, compressed, (gssize)size,
		    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666, NULL))
		return false;
	__atomic_add_fetch(&disk->added, size + DISK_BLOCK_BYTES, __ATOMIC_RELAXED);
	return true;
}

struct new_entry {
	const char *name;
	GBytes *contents;
};

static void write_new_entry(void *data, void *disk)
{
	g_autofree struct new_entry *entry = data;

	write_entry(disk, entry->name, entry->contents);
	g_bytes_unref(entry->contents);
}

void disk_cache__write_behind(struct disk_cache *disk)
{
	disk->writers = g_thread_pool_new(write_new_entry, disk, WRITERS, false, NULL);
	disk->handed_over = string_table__new(NULL);
}

void disk_cache__flush(struct disk_cache *disk)
{
	g_thread_pool_free(g_steal_pointer(&disk->writers), false, true);
	g_clear_pointer(&disk->handed_over, g_hash_table_unref);
}

bool disk_cache__put(struct disk_cache *disk, const char *name, GBytes *contents)
{
	struct new_entry *entry;

	if (disk_cache__touch(disk, name))
		return true;
	disk->new_entries++;
	if (!disk->writers || g_thread_pool_unprocessed(disk->writers) >= WAITING_ENTRIES_MAX)
		return write_entry(disk, name, contents);
	entry = g_new(struct new_entry, 1);
	*entry = (struct new_entry){ g_strdup(name), g_bytes_ref(contents) };
	g_hash_table_add(disk->handed_over, (char *)entry->name);
	return g_thread_pool_push(disk->writers, entry, NULL);
}

bool disk_cache__move(struct disk_cache *disk, const char *from, const char *to)
{
	g_autofree char *old = g_build_filename(disk->dir, from, NULL);
	g_autofree char *new = g_build_filename(disk->dir, to, NULL);
	g_autofree char *folder = g_path_get_dirname(new);

	return file__make_dir(folder, NULL) && !rename(old, new);
}

static GBytes *decompress_entry(GBytes *compressed)
{
	gsize length;
	const void *frame = g_bytes_get_data(compressed, &length);
	unsigned long long size = ZSTD_getFrameContentSize(frame, length);
	g_autofree char *contents = size <= CACHE_ENTRY_BYTES_MAX ? g_malloc(size + 1) : NULL;

	if (!contents || ZSTD_decompress(contents, size, frame, length) != size)
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&contents), size);
}

GBytes *disk_cache__get(const struct disk_cache *disk, const char *name)
{
	for_each_string(dir, STRV(name ? disk->dir : NULL, disk->trusted)) {
		g_autofree char *path = g_build_filename(dir, name, NULL);
		g_autofree char *folder = g_path_get_dirname(name);
		g_autoptr(GBytes) compressed = file__bytes(path);
		g_autoptr(GBytes) contents = compressed ? decompress_entry(compressed) : NULL;
		g_autofree char *found = contents ? disk_cache__name(folder, contents) : NULL;

		if (found && !strcmp(found, name))
			return g_steal_pointer(&contents);
		if (compressed)
			unlink(path);
	}
	return NULL;
}

char *disk_cache__add_strings(struct disk_cache *disk, const char *folder, const GPtrArray *strings)
{
	GString *joined = g_string_new(NULL);
	g_autoptr(GBytes) contents = NULL;
	g_autofree char *name = NULL;

	for_each(const char, string, strings)
		g_string_append_len(joined, string, (gssize)strlen(string) + 1);
	contents = g_string_free_to_bytes(joined);
	name = disk_cache__name(folder, contents);
	return disk_cache__put(disk, name, contents) ? g_steal_pointer(&name) : NULL;
}

GPtrArray *disk_cache__get_strings(const struct disk_cache *disk, const char *name)
{
	g_autoptr(GBytes) contents = disk_cache__get(disk, name);
	GPtrArray *strings = contents ? strings__new(NULL) : NULL;
	gsize size = 0;
	const char *joined = contents ? g_bytes_get_data(contents, &size) : NULL;

	for (gsize at = 0; at < size; at += strnlen(joined + at, size - at) + 1)
		g_ptr_array_add(strings, g_strndup(joined + at, strnlen(joined + at, size - at)));
	return strings;
}

GPtrArray *disk_cache__list(const struct disk_cache *disk, const char *folder)
{
	g_autoptr(GPtrArray) dated = strings__new(NULL);
	GPtrArray *names = strings__new(NULL);

	for_each_string(dir, STRV(disk->dir, disk->trusted)) {
		g_autofree char *parent = g_build_filename(dir, folder, NULL);
		g_auto(GStrv) files = file__list(parent);

		for_each_string(file, files) {
			g_autofree char *path = g_build_filename(parent, file, NULL);
			struct stat st;

			/* A name with a dot is that of an entry which is being written. */
			if (!strchr(file, '.') && !stat(path, &st))
				strings__printf(dated, "%020lld.%09ld %s/%s",
						(long long)st.st_mtim.tv_sec, st.st_mtim.tv_nsec,
						folder, file);
		}
	}
	strings__sort(dated);
	for (unsigned int i = dated->len; i--;)
		strings__add(names, strchr(dated->pdata[i], ' ') + 1);
	return names;
}

void disk_cache__note_growth(struct disk_cache *disk)
{
	g_autofree char *path = g_build_filename(disk->dir, CACHE_SIZES, NULL);
	g_autoptr(FILE) sizes = disk->added ? fopen(path, "ae") : NULL;

	if (sizes)
		fprintf(sizes, "%" G_GUINT64_FORMAT "\n", disk->added);
	disk->added = 0;
}
