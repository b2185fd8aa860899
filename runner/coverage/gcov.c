/* gcc/gcov-io.h, in gcc's source, describes the formats. */
#include "coverage/gcov.h"

#include "util/text.h"

#define NOTES_MAGIC 0x67636e6f
#define COUNTS_MAGIC 0x67636461
#define BLOCKS_MAX 1000000

enum tag {
	TAG_FUNCTION = 0x01000000,
	TAG_BLOCKS = 0x01410000,
	TAG_ARCS = 0x01430000,
	TAG_LINES = 0x01450000,
	TAG_COUNTERS = 0x01a10000,
};

/* An arc with this flag has no counter, since its count follows from the others'. */
#define ARC_DERIVED 1
#define ENTRY_BLOCK 0
#define EXIT_BLOCK 1

struct arc {
	guint32 from, to;
	bool derived;
	guint64 count;
};

struct block_line {
	guint32 block, line;
};

struct cursor {
	const char *at;
	size_t left;
	bool failed; /* something was asked for that is not there */
};

static struct cursor take(struct cursor *cursor, size_t size)
{
	struct cursor part = { .at = cursor->at, .left = MIN(size, cursor->left) };

	cursor->failed |= part.left < size;
	cursor->at += part.left;
	cursor->left -= part.left;
	return part;
}

static guint32 take_word(struct cursor *cursor)
{
	struct cursor part = take(cursor, sizeof(guint32));
	guint32 word = 0;

	memcpy(&word, part.at, part.left);
	return word;
}

static char *take_string(struct cursor *cursor)
{
	struct cursor part = take(cursor, take_word(cursor));

	return text__printable(part.at, (gssize)strnlen(part.at, part.left));
}

static char *take_path(struct cursor *cursor, const char *folder)
{
	g_autofree char *name = take_string(cursor);

	return g_canonicalize_filename(name, folder);
}

static struct cursor open_file(GBytes *bytes, guint32 magic)
{
	struct cursor cursor = { .at = g_bytes_get_data(bytes, NULL) ?: "",
				 .left = g_bytes_get_size(bytes) };

	cursor.failed = take_word(&cursor) != magic;
	take(&cursor, 3 * sizeof(guint32)); /* a version, a stamp and a checksum */
	return cursor;
}

static void function__free(void *data)
{
	struct gcov_function *function = data;

	g_array_unref(function->arcs);
	g_array_unref(function->lines);
	g_free(function->name);
	g_free(function->file);
	g_free(function);
}

void gcov__free(struct gcov *gcov)
{
	if (!gcov)
		return;
	g_hash_table_unref(gcov->by_ident);
	g_ptr_array_unref(gcov->functions);
	g_free(gcov);
}

static struct gcov_function *read_function(struct gcov *gcov, struct cursor *record,
					   const char *folder)
{
	struct gcov_function *function = g_new0(struct gcov_function, 1);

	g_ptr_array_add(gcov->functions, function);
	g_hash_table_insert(gcov->by_ident, GUINT_TO_POINTER(take_word(record)), function);
	take(record, 2 * sizeof(guint32)); /* checksums */
	function->name = take_string(record);
	take_word(record); /* whether the compiler made it up */
	function->file = take_path(record, folder);
	function->first_line = take_word(record);
	take_word(record); /* a column */
	function->last_line = take_word(record);
	function->arcs = g_array_new(false, false, sizeof(struct arc));
	function->lines = g_array_new(false, false, sizeof(struct block_line));
	return function;
}

static guint32 take_block(struct cursor *record, const struct gcov_function *function)
{
	guint32 block = take_word(record);

	record->failed |= block >= function->blocks;
	return block;
}

static void read_arcs(struct gcov_function *function, struct cursor *record)
{
	struct arc arc = { .from = take_block(record, function) };

	while (record->left) {
		arc.to = take_block(record, function);
		arc.derived = take_word(record) & ARC_DERIVED;
		g_array_append_val(function->arcs, arc);
	}
}

/* A zero comes before the name of the file that the next lines are in. */
static void read_lines(struct gcov_function *function, struct cursor *record, const char *folder)
{
	struct block_line entry = { .block = take_block(record, function) };
	g_autofree char *file = NULL;

	while (record->left) {
		entry.line = take_word(record);
		if (!entry.line)
			text__set(&file, take_path(record, folder));
		else if (!g_strcmp0(file, function->file))
			g_array_append_val(function->lines, entry);
	}
}

struct gcov *gcov__new(GBytes *bytes)
{
	struct cursor file = open_file(bytes, NOTES_MAGIC);
	g_autofree char *folder = take_path(&file, "/");
	g_autoptr(gcov_t) gcov = g_new(struct gcov, 1);
	struct gcov_function *function = NULL;

	gcov->functions = g_ptr_array_new_with_free_func(function__free);
	gcov->by_ident = g_hash_table_new(NULL, NULL);
	take_word(&file); /* a flag for gcov's listings */
	while (file.left && !file.failed) {
		guint32 tag = take_word(&file);
		struct cursor record = take(&file, take_word(&file));

		if (tag == TAG_FUNCTION)
			function = read_function(gcov, &record, folder);
		else if (function && tag == TAG_BLOCKS && !function->blocks)
			function->blocks = take_word(&record);
		else if (function && tag == TAG_ARCS)
			read_arcs(function, &record);
		else if (function && tag == TAG_LINES)
			read_lines(function, &record, folder);
		file.failed |= record.failed || (function && function->blocks > BLOCKS_MAX);
	}
	return file.failed ? NULL : g_steal_pointer(&gcov);
}

/* Returns whether any count is above zero. */
static bool add_counters(struct gcov_function *function, struct cursor *record)
{
	bool any = false;

	for (unsigned int i = 0; i < function->arcs->len; i++) {
		struct arc *arc = &g_array_index(function->arcs, struct arc, i);
		guint64 count = arc->derived ? 0 : take_word(record);

		count |= arc->derived ? 0 : (guint64)take_word(record) << 32;
		arc->count += count;
		any |= count > 0;
	}
	return any;
}

bool gcov__add_counts(struct gcov *gcov, GBytes *bytes, GPtrArray *ran)
{
	struct cursor file = open_file(bytes, COUNTS_MAGIC);
	struct gcov_function *function = NULL;

	for (guint32 tag; !file.failed && (tag = take_word(&file));) {
		gint32 size =
			(gint32)take_word(&file); /* negative for counters that are all zero */
		struct cursor record = take(&file, MAX(size, 0));

		if (tag == TAG_FUNCTION && size > 0)
			function = g_hash_table_lookup(gcov->by_ident,
						       GUINT_TO_POINTER(take_word(&record)));
		else if (tag == TAG_COUNTERS && size > 0 && function &&
			 add_counters(function, &record))
			g_ptr_array_add(ran, function);
		file.failed |= record.failed;
	}
	return !file.failed;
}

struct block {
	guint64 in, out; /* the sums of the known counts, which wrap as negative numbers would */
	unsigned int unknown; /* how many of its arcs are */
};

static void add_count(struct block *blocks, const struct arc *arc, guint64 count)
{
	blocks[arc->from].out += count;
	blocks[arc->to].in += count;
}

/*
 * What enters a block leaves it, so the last unknown arc of a block follows from its others. With
 * an arc from the exit back to the entry, the unknown arcs are a tree.
 */
static struct block *solve(const struct gcov_function *function)
{
	struct block *blocks = g_new0(struct block, MAX(function->blocks, EXIT_BLOCK + 1));
	g_autoptr(GArray) open = g_array_new(false, false, sizeof(struct arc));
	struct arc back = { .from = EXIT_BLOCK, .to = ENTRY_BLOCK, .derived = true };
	unsigned int before;

	for (unsigned int i = 0; i <= function->arcs->len; i++) {
		const struct arc *arc =
			i ? &g_array_index(function->arcs, struct arc, i - 1) : &back;

		add_count(blocks, arc, arc->count);
		blocks[arc->from].unknown += arc->derived;
		blocks[arc->to].unknown += arc->derived;
		g_array_append_vals(open, arc, arc->derived);
	}
	do {
		before = open->len;
		for (unsigned int i = open->len; i--;) {
			const struct arc *arc = &g_array_index(open, struct arc, i);
			struct block *from = &blocks[arc->from], *to = &blocks[arc->to];

			if (from->unknown != 1 && to->unknown != 1)
				continue;
			add_count(blocks, arc,
				  from->unknown == 1 ? from->in - from->out : to->out - to->in);
			from->unknown--;
			to->unknown--;
			g_array_remove_index_fast(open, i);
		}
	} while (open->len < before);
	return blocks;
}

void gcov_function__visit_lines(const struct gcov_function *function, gcov_line_visitor *visit,
				void *data)
{
	g_autofree struct block *blocks = solve(function);
	g_autoptr(GHashTable) lines = g_hash_table_new(NULL, NULL);
	GHashTableIter iter;
	void *line, *earlier;

	for (unsigned int i = 0; i < function->lines->len; i++) {
		const struct block_line *entry =
			&g_array_index(function->lines, struct block_line, i);
		enum line_run run = (gint64)blocks[entry->block].in > 0 ? LINE_RUN : LINE_NOT_RUN;

		line = GUINT_TO_POINTER(entry->line);
		if (g_hash_table_lookup_extended(lines, line, NULL, &earlier) &&
		    GPOINTER_TO_UINT(earlier) != run)
			run = LINE_PARTLY_RUN;
		g_hash_table_insert(lines, line, GUINT_TO_POINTER(run));
	}
	for (g_hash_table_iter_init(&iter, lines); g_hash_table_iter_next(&iter, &line, &earlier);)
		visit(data, GPOINTER_TO_UINT(line), GPOINTER_TO_UINT(earlier));
}
