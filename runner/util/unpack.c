#include "util/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include "util/file.h"
#include "util/interrupt.h"

/* Several times a whole kernel tree. */
#define ENTRIES_MAX 1000000
#define GIGABYTES_MAX 16

/* More than a kernel has. Past this, an archive is counted through before more of it is written. */
#define ENTRIES_USUAL 150000

typedef struct archive archive_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(archive_t, archive_free)

#define BLOCK_BYTES (1 << 16)

/*
 * An archive's bytes, without their compression. The checksum of that comes after the archive's
 * end, where libarchive would stop, and libarchive never checks gzip's. So this is a layer of its
 * own.
 */
struct stream {
	gzFile file; /* zlib passes on what is not gzip */
	struct archive *filters; /* for the other kinds */
	char file_block[BLOCK_BYTES], block[BLOCK_BYTES];
};

static void stream__clear(struct stream *stream)
{
	archive_free(stream->filters);
	gzclose(stream->file);
}

typedef struct stream stream_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stream_t, stream__clear)

struct unpacking {
	struct archive *in, *out;
	const char *archive, *dest;
	gint64 entries, bytes;
};

static const char *message(struct archive *archive)
{
	return archive_error_string(archive) ?: "unexpected end of data";
}

static bool damaged(struct archive *in, GError **error)
{
	return bad_input(error, "the archive is damaged or cut short: %s", message(in));
}

static bool not_written(struct archive *out, const char *name, GError **error)
{
	int number = archive_errno(out);

	if (number == ENOSPC || number == EDQUOT || number == EIO)
		return bad_machine(error, "unpacking %s: %s", name, g_strerror(number));
	return bad_input(error, "the entry \"%s\" is refused: %s", name, message(out));
}

/*
 * The path at which to write the entry @name; NULL if that is outside @dest. libarchive guards
 * against links.
 */
static char *place(const char *dest, const char *name)
{
	g_auto(GStrv) parts = g_strsplit(name, "/", -1);

	if (g_path_is_absolute(name) || g_strv_contains(const_strv(parts), ".."))
		return NULL;
	return g_build_filename(dest, name, NULL);
}

static bool copy_data(struct unpacking *job, const char *name, GError **error)
{
	char block[BLOCK_BYTES];
	la_ssize_t got;

	while ((got = archive_read_data(job->in, block, sizeof(block))) > 0) {
		job->bytes += got;
		if (job->bytes >> 30 >= GIGABYTES_MAX)
			return bad_input(error, "it unpacks to more than %d GB", GIGABYTES_MAX);
		if (interrupted(error))
			return false;
		if (archive_write_data(job->out, block, got) < 0)
			return not_written(job->out, name, error);
	}
	return !got || damaged(job->in, error);
}

static la_ssize_t read_file(struct archive *filters, void *data, const void **block)
{
	struct stream *stream = data;
	int got = gzread(stream->file, stream->file_block, BLOCK_BYTES), number;
	const char *problem = gzerror(stream->file, &number);

	*block = stream->file_block;
	if (number == Z_OK)
		return got;
	archive_set_error(filters, EIO, "%s",
			  strrchr(problem, ':') ? strrchr(problem, ':') + 2 : problem);
	return -1;
}

static la_ssize_t read_stream(struct archive *in, void *data, const void **block)
{
	struct stream *stream = data;
	la_ssize_t got = archive_read_data(stream->filters, stream->block, BLOCK_BYTES);

	*block = stream->block;
	if (got < 0)
		archive_set_error(in, EIO, "%s", message(stream->filters));
	return got;
}

/* Not every format: an mtree "archive" would have libarchive read the host's files. */
static bool open_archive(struct archive *in, struct stream *stream, const char *path)
{
	struct archive_entry *entry;

	archive_read_support_format_tar(in);
	archive_read_support_format_zip(in);
	archive_read_support_format_cpio(in);
	archive_read_support_format_7zip(in);
	archive_read_support_format_ar(in);
	stream->file = gzopen(path, "rbe");
	stream->filters = archive_read_new();
	archive_read_support_filter_all(stream->filters);
	archive_read_support_format_raw(stream->filters);
	if (!stream->file ||
	    archive_read_open(stream->filters, stream, NULL, read_file, NULL) != ARCHIVE_OK ||
	    archive_read_next_header(stream->filters, &entry) != ARCHIVE_OK) {
		archive_set_error(in, EIO, "%s", message(stream->filters));
		return false;
	}
	if (!gzdirect(stream->file) || archive_filter_count(stream->filters) > 1 ||
	    !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return archive_read_open(in, stream, NULL, read_stream, NULL) == ARCHIVE_OK;
	/* A zip or a 7z is read from its end. */
	g_clear_pointer(&stream->filters, archive_free);
	return archive_read_open_filename(in, path, BLOCK_BYTES) == ARCHIVE_OK;
}

/* Read on to the checksum. */
static bool finish_stream(struct unpacking *job, struct stream *stream, GError **error)
{
	la_ssize_t got = 0;

	while (stream->filters &&
	       (got = archive_read_data(stream->filters, stream->block, BLOCK_BYTES)) > 0) {
		job->bytes += got;
		if (job->bytes >> 30 >= GIGABYTES_MAX)
			return bad_input(error, "it unpacks to more than %d GB", GIGABYTES_MAX);
	}
	return !got || damaged(stream->filters, error);
}

/*
 * Count the archive's entries in a separate pass, unless it is a pipe. Too much data also ends the
 * count, and is refused later.
 */
static bool has_too_many(const char *path)
{
	g_auto(stream_t) stream = { 0 };
	g_autoptr(archive_t) in = archive_read_new();
	bool going = g_file_test(path, G_FILE_TEST_IS_REGULAR) && open_archive(in, &stream, path);
	struct archive_entry *entry;
	gint64 entries = 0, bytes = 0;

	while (going && entries <= ENTRIES_MAX && !interrupted(NULL)) {
		int status = archive_read_next_header(in, &entry);

		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			break;
		entries++;
		bytes += CLAMP(archive_entry_size(entry), 0, (gint64)GIGABYTES_MAX << 30);
		going = bytes >> 30 < GIGABYTES_MAX;
	}
	return entries > ENTRIES_MAX;
}

static bool unpack_entry(struct unpacking *job, struct archive_entry *entry, GError **error)
{
	g_autofree char *name = g_strdup(archive_entry_pathname(entry) ?: "/");
	g_autofree char *path = place(job->dest, name);
	const char *link = archive_entry_hardlink(entry);
	g_autofree char *link_path = link ? place(job->dest, link) : NULL;
	mode_t type = archive_entry_filetype(entry);

	job->entries++;
	if (job->entries > ENTRIES_MAX ||
	    (job->entries == ENTRIES_USUAL && has_too_many(job->archive)))
		return bad_input(error, "it has more than %d entries", ENTRIES_MAX);
	if (MAX(archive_entry_size(entry), 0) >= ((gint64)GIGABYTES_MAX << 30) - job->bytes)
		return bad_input(error, "it unpacks to more than %d GB", GIGABYTES_MAX);
	if (!path || (link && !link_path))
		return bad_input(error, "the entry \"%s\" leads outside the archive", name);
	if (!link && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK)
		return true;
	archive_entry_set_pathname(entry, path);
	if (link)
		archive_entry_set_hardlink(entry, link_path);
	archive_entry_set_perm(
		entry, type == AE_IFDIR || (archive_entry_perm(entry) & 0100) ? 0700 : 0600);
	if (archive_write_header(job->out, entry) != ARCHIVE_OK)
		return not_written(job->out, name, error);
	return copy_data(job, name, error) && (archive_write_finish_entry(job->out) == ARCHIVE_OK ||
					       not_written(job->out, name, error));
}

/* Say what the file is, since libarchive only says what it is not. */
static bool not_an_archive(const char *path, struct archive *in, GError **error)
{
	g_autoptr(FILE) file = fopen(path, "re");
	char start[512] = "";

	if (!file)
		return bad_input(error, "%s", g_strerror(errno));
	if (!fread(start, 1, sizeof(start) - 1, file))
		return bad_input(error, "the file is empty");
	if (strcasestr(start, "<html") || strcasestr(start, "<!doctype html"))
		return bad_input(error, "it is an HTML page, not an archive");
	return bad_input(error, "it is not an archive, or is damaged or cut short: %s",
			 message(in));
}

bool unpack(const char *archive, const char *dest, GError **error)
{
	g_auto(stream_t) stream = { 0 };
	g_autoptr(archive_t) in = archive_read_new();
	g_autoptr(archive_t) out = archive_write_disk_new();
	g_autofree char *real_dest = realpath(dest, NULL); /* links on the way to it are fine */
	struct unpacking job = { .in = in, .out = out, .archive = archive, .dest = real_dest };
	struct archive_entry *entry;
	int status;

	if (!real_dest)
		return file__error(dest, error);
	/* Python in a guest uses its compiled modules only if their sources keep their times. */
	archive_write_disk_set_options(out, ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_TIME);
	if (!open_archive(in, &stream, archive))
		return not_an_archive(archive, in, error);
	while ((status = archive_read_next_header(in, &entry)) != ARCHIVE_EOF) {
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return damaged(in, error);
		if (interrupted(error) || !unpack_entry(&job, entry, error))
			return false;
	}
	/* libarchive accepts a tar that stops between two entries, without its end block. */
	if ((archive_format(in) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
	    archive_filter_bytes(in, 0) <= archive_read_header_position(in))
		return damaged(in, error);
	return finish_stream(&job, &stream, error);
}

bool decompress_into(const char *from, FILE *to, GError **error)
{
	g_autoptr(archive_t) in = archive_read_new();
	struct archive_entry *entry;

	archive_read_support_filter_all(in);
	archive_read_support_format_raw(in);
	return (archive_read_open_filename(in, from, BLOCK_BYTES) == ARCHIVE_OK &&
		archive_read_next_header(in, &entry) == ARCHIVE_OK &&
		archive_read_data_into_fd(in, fileno(to)) == ARCHIVE_OK) ||
	       bad_machine(error, "%s: %s", from, message(in));
}

bool decompress(const char *from, const char *to, GError **error)
{
	g_autoptr(FILE) out = fopen(to, "we");

	return out ? decompress_into(from, out, error) : file__error(to, error);
}

bool compress_zstd(const char *from, const char *to, GError **error)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(from, false, error);
	g_autoptr(archive_t) out = archive_write_new();
	struct archive_entry *entry;
	size_t size;
	bool written;

	if (!file)
		return false;
	size = g_mapped_file_get_length(file);
	entry = archive_entry_new();
	archive_entry_set_filetype(entry, AE_IFREG);
	written = archive_write_add_filter_zstd(out) == ARCHIVE_OK &&
		  archive_write_set_format_raw(out) == ARCHIVE_OK &&
		  archive_write_open_filename(out, to) == ARCHIVE_OK &&
		  archive_write_header(out, entry) == ARCHIVE_OK &&
		  archive_write_data(out, g_mapped_file_get_contents(file), size) ==
			  (la_ssize_t)size &&
		  archive_write_close(out) == ARCHIVE_OK;
	archive_entry_free(entry);
	return written || bad_machine(error, "%s: %s", to, message(out));
}
