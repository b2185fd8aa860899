#include "sandbox/initramfs.h"

#include <archive.h>
#include <archive_entry.h>

typedef struct archive archive_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(archive_t, archive_free)
typedef struct archive_entry archive_entry_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(archive_entry_t, archive_entry_free)

static bool add_file(struct archive *archive, const char *name, const char *path)
{
	g_autoptr(archive_entry_t) entry = archive_entry_new();
	g_autoptr(GBytes) bytes = file__bytes(path);
	gsize size = 0;
	const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, AE_IFREG | 0755);
	archive_entry_set_size(entry, (la_int64_t)size);
	return bytes && archive_write_header(archive, entry) == ARCHIVE_OK &&
	       archive_write_data(archive, data, size) == (la_ssize_t)size;
}

/* The kernel's own initramfs, over which this one is unpacked, has /dev/console. */
bool initramfs__write(const char *path, const char *init, const char *modules, GError **error)
{
	g_autoptr(archive_t) archive = archive_write_new();
	g_auto(GStrv) names = file__list(modules);
	bool written = archive_write_set_format_cpio_newc(archive) == ARCHIVE_OK &&
		       archive_write_open_filename(archive, path) == ARCHIVE_OK &&
		       add_file(archive, "init", init);

	for_each_string(name, names) {
		g_autofree char *module = g_build_filename(modules, name, NULL);

		written = written && add_file(archive, name, module);
	}
	return (written && archive_write_close(archive) == ARCHIVE_OK) ||
	       bad_machine(error, "%s: %s", path,
			   archive_error_string(archive) ?: "a file for it cannot be read");
}
