#include "cache/cache_gc.h"

#include "cache/build_store.h"
#include "cache/cache.h"

#define IDLE_DAYS_MAX 30
/* Each edit leaves new programs and archives, which only take a link to make again. */
#define SPARE_BLOB_BYTES_MAX (2 << 20)
#define SPARE_BYTES_MIN (200 << 20)

/* The order of eviction. What saves the least time for its size goes first. */
enum kind {
	KIND_SCRATCH,
	KIND_SPARE, /* an action or a blob that no kept build needs */
	KIND_KERNEL,
	KIND_DOWNLOAD,
	KIND_ROOT,
	KIND_UNFINISHED,
	KIND_BUILD,
	KIND_SOURCE,
	KIND_LAST_RESULTS,
	KIND_RESULT,
};

static const char *const folders[] = {
	[KIND_SCRATCH] = SCRATCH_FOLDER,
	[KIND_KERNEL] = CACHE_KERNELS,
	[KIND_DOWNLOAD] = CACHE_DOWNLOADS,
	[KIND_ROOT] = CACHE_ROOTS,
	[KIND_BUILD] = CACHE_BUILDS,
	[KIND_SOURCE] = CACHE_SOURCES,
	[KIND_RESULT] = CACHE_RESULTS,
	[KIND_UNFINISHED] = CACHE_UNFINISHED,
	[KIND_LAST_RESULTS] = CACHE_LAST_RESULTS,
};

struct entry {
	enum kind kind;
	char *path;
	guint64 bytes;
	gint64 touched;
	gint64 used; /* 0 if nothing can use it; no later than the quota's "since" */
	char *needs; /* of a build: the blob that lists the actions and blobs that it needs */
	GPtrArray *needed; /* those, once they have been counted */
	unsigned int builds; /* of such an action or blob: how many need it */
};

struct usage {
	const struct cache_gc *gc;
	GPtrArray *entries;
	GHashTable *snapshots; /* a name: the entry of the latest build of it */
	GHashTable *stored; /* the name of an action or blob: its entry */
	guint64 bytes, stored_bytes; /* the first includes the second */
};

static void entry__free(void *data)
{
	struct entry *entry = data;

	g_free(entry->path);
	g_free(entry->needs);
	g_clear_pointer(&entry->needed, g_ptr_array_unref);
	g_free(entry);
}

static void usage__clear(struct usage *usage)
{
	g_hash_table_unref(usage->snapshots);
	g_hash_table_unref(usage->stored);
	g_ptr_array_unref(usage->entries);
}

typedef struct usage usage_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(usage_t, usage__clear)

static struct usage usage__new(const struct cache_gc *gc)
{
	return (struct usage){
		.gc = gc,
		.entries = g_ptr_array_new_with_free_func(entry__free),
		.snapshots = string_table__new(NULL),
		.stored = g_hash_table_new(g_str_hash, g_str_equal),
	};
}

/* A named kernel is never evicted: the user asked for it, and dm would not rebuild it by itself. */
static bool has_name(const char *cache, const char *id)
{
	g_autofree char *dir = g_build_filename(cache, CACHE_KERNEL_NAMES, NULL);
	g_auto(GStrv) names = file__list(dir);

	for_each_string(name, names) {
		g_autofree char *path = g_build_filename(dir, name, NULL);
		g_autoptr(json_t) json = json__load(path, NULL);

		if (!g_strcmp0(json__string(json, "id"), id))
			return true;
	}
	return false;
}

static void use_snapshot(struct usage *usage, const char *snapshot, struct entry *build)
{
	const struct entry *latest = g_hash_table_lookup(usage->snapshots, snapshot);

	if (!latest || latest->used < build->used)
		g_hash_table_insert(usage->snapshots, g_strdup(snapshot), build);
}

static void read_build(struct usage *usage, struct entry *entry)
{
	g_auto(build_info_t) info = { 0 };

	if (!build_info__read(&info, entry->path)) {
		entry->used = 0;
		return;
	}
	entry->needs = g_strdup(info.entries);
	use_snapshot(usage, info.snapshot, entry);
}

static void read_unfinished(struct usage *usage, struct entry *entry)
{
	g_autofree char *snapshot = file__read_beneath(entry->path, UNFINISHED_SOURCE);

	if (snapshot)
		use_snapshot(usage, snapshot, entry);
	else
		entry->used = 0;
}

static struct entry *new_entry(struct usage *usage, enum kind kind, const char *folder,
			       const char *name)
{
	struct entry *entry = g_new0(struct entry, 1);
	struct stat st = { 0 };

	entry->kind = kind;
	entry->path = g_build_filename(usage->gc->cache, folder, name, NULL);
	lstat(entry->path, &st);
	entry->touched = st.st_mtim.tv_sec * G_USEC_PER_SEC + st.st_mtim.tv_nsec / 1000;
	entry->used = kind == KIND_SCRATCH ? 0 : MIN(entry->touched, usage->gc->since);
	entry->bytes = S_ISDIR(st.st_mode) ? listing__bytes(entry->path) :
					     (guint64)st.st_blocks * S_BLKSIZE;
	usage->bytes += entry->bytes;
	g_ptr_array_add(usage->entries, entry);
	return entry;
}

/* Another run's snapshot is needed only while a stored build was made from it. */
static void add_entry(struct usage *usage, enum kind kind, const char *name)
{
	const struct entry *build = g_hash_table_lookup(usage->snapshots, name);
	struct entry *entry = new_entry(usage, kind, folders[kind], name);

	if (kind == KIND_SOURCE && entry->used < usage->gc->since)
		entry->used = build ? build->used : 0;
	if (kind == KIND_BUILD)
		read_build(usage, entry);
	if (kind == KIND_UNFINISHED)
		read_unfinished(usage, entry);
}

/* Of a run's own builds the latest goes first, or each would push out one needed sooner. */
static int compare_entries(const void *a, const void *b)
{
	const struct entry *left = *(struct entry *const *)a, *right = *(struct entry *const *)b;

	if (left->used != right->used)
		return left->used < right->used ? -1 : 1;
	if (left->kind != right->kind)
		return left->kind < right->kind ? -1 : 1;
	return (left->touched < right->touched) - (left->touched > right->touched);
}

/* --cache may name a folder that has a "tmp" or "sources" of the user's. */
static bool is_own(enum kind kind, const char *name)
{
	return kind == KIND_SCRATCH ? g_str_has_prefix(name, SCRATCH_PREFIX) :
				      strspn(name, "0123456789abcdef") >= 64;
}

static void add_kind(struct usage *usage, enum kind kind)
{
	g_autofree char *dir = g_build_filename(usage->gc->cache, folders[kind], NULL);
	g_auto(GStrv) names = file__list(dir);

	for_each_string(name, names) {
		if (is_own(kind, name) &&
		    (kind != KIND_KERNEL || !has_name(usage->gc->cache, name)))
			add_entry(usage, kind, name);
	}
}

/* The folder of an action's key counts with the first record in it. */
static void add_stored(struct usage *usage, const char *folder, guint64 folder_bytes)
{
	g_autofree char *dir = g_build_filename(usage->gc->cache, folder, NULL);
	g_auto(GStrv) names = file__list(dir);

	for_each_string(name, names) {
		struct entry *entry;

		if (!is_own(KIND_SPARE, name))
			continue;
		entry = new_entry(usage, KIND_SPARE, folder, name);
		entry->bytes += folder_bytes;
		usage->bytes += folder_bytes;
		usage->stored_bytes += entry->bytes;
		folder_bytes = 0;
		g_hash_table_insert(usage->stored,
				    entry->path + strlen(entry->path) - strlen(name) -
					    strlen(folder) - 1,
				    entry);
	}
	if (folder_bytes)
		rmdir(dir);
}

/* Returns the bytes that no other build has been found to need. */
static guint64 mark_needed(struct usage *usage, struct entry *build)
{
	const struct disk_cache disk = { .dir = usage->gc->cache };
	g_autoptr(GPtrArray) names =
		disk_cache__get_strings(&disk, build->needs) ?: strings__new(NULL);
	guint64 bytes = 0;

	strings__add(names, build->needs);
	build->needed = g_ptr_array_new();
	for_each(const char, name, names) {
		struct entry *entry = g_hash_table_lookup(usage->stored, name);

		if (!entry)
			continue;
		bytes += entry->builds++ ? 0 : entry->bytes;
		g_ptr_array_add(build->needed, entry);
	}
	return bytes;
}

/* Of what no build needs, the most recently used is kept, up to as much again as what they need. */
static void add_actions_and_blobs(struct usage *usage)
{
	g_autofree char *actions = g_build_filename(usage->gc->cache, CACHE_ACTIONS, NULL);
	g_auto(GStrv) keys = file__list(actions);
	guint64 needed = 0, spare = 0;

	add_stored(usage, CACHE_BLOBS, 0);
	for_each_string(key, keys) {
		g_autofree char *folder = g_build_filename(CACHE_ACTIONS, key, NULL);

		if (is_own(KIND_SPARE, key))
			add_stored(usage, folder, DISK_BLOCK_BYTES);
	}
	for_each(struct entry, entry, usage->entries)
		needed += entry->kind == KIND_BUILD ? mark_needed(usage, entry) : 0;
	g_ptr_array_sort(usage->entries, compare_entries);
	for (unsigned int i = usage->entries->len; i--;) {
		struct entry *entry = usage->entries->pdata[i];
		bool large = entry->bytes > SPARE_BLOB_BYTES_MAX;

		if (entry->kind != KIND_SPARE || entry->builds)
			continue;
		spare += large ? 0 : entry->bytes;
		if (entry->used < usage->gc->since &&
		    (large || spare > MAX(needed, SPARE_BYTES_MIN)))
			entry->used = 0;
	}
}

static void evict_stored(struct usage *usage, struct entry *entry)
{
	g_autofree char *folder = g_path_get_dirname(entry->path);

	unlink(entry->path);
	rmdir(folder);
	usage->bytes -= entry->bytes;
	usage->stored_bytes -= entry->bytes;
	entry->bytes = 0;
}

/* Rename it first, so that a kill cannot leave half an entry in the cache. */
static void evict(struct usage *usage, const struct entry *entry)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(usage->gc->cache, NULL);
	g_autofree char *gone = scratch ? g_build_filename(scratch, "gone", NULL) : NULL;

	if (!gone || rename(entry->path, gone))
		file__remove_tree(entry->path); /* as on a full disk */
	usage->bytes -= entry->bytes;
	for (unsigned int i = 0; entry->needed && i < entry->needed->len; i++) {
		struct entry *needed = entry->needed->pdata[i];

		if (!--needed->builds)
			evict_stored(usage, needed);
	}
}

static void evict_all_due(struct usage *usage)
{
	gint64 idle = usage->gc->since - IDLE_DAYS_MAX * G_TIME_SPAN_DAY;

	g_ptr_array_sort(usage->entries, compare_entries);
	for_each(struct entry, entry, usage->entries) {
		if (entry->used >= idle && usage->bytes <= usage->gc->limit)
			break;
		if (entry->kind != KIND_SPARE)
			evict(usage, entry);
		else if (!entry->builds)
			evict_stored(usage, entry);
	}
}

/* The two parts of CACHE_SIZES. */
struct sizes {
	guint64 counted, added;
};

static struct sizes read_sizes(const char *cache)
{
	g_autofree char *text = file__read_beneath(cache, CACHE_SIZES);
	g_auto(GStrv) lines = text__split(text, "\n");
	struct sizes sizes = { 0 };

	for_each_string(line, lines) {
		if (*line == '=')
			sizes.counted = g_ascii_strtoull(line + 1, NULL, 10);
		else
			sizes.added += g_ascii_strtoull(line, NULL, 10);
	}
	return sizes;
}

static void write_sizes(const struct usage *usage)
{
	g_autofree char *line = g_strdup_printf("=%" G_GUINT64_FORMAT "\n", usage->stored_bytes);

	file__put_text(usage->gc->cache, CACHE_SIZES, line, NULL);
}

/* The margin keeps a run that exceeds the limit from scanning the store after each build. */
void cache_gc__trim(const struct cache_gc *gc)
{
	static GMutex one_at_a_time;
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&one_at_a_time);
	struct sizes sizes = read_sizes(gc->cache);
	g_auto(usage_t) usage = usage__new(gc);

	if (sizes.counted + sizes.added <= gc->limit + MAX(gc->limit / 10, SPARE_BYTES_MIN))
		return;
	add_kind(&usage, KIND_BUILD);
	add_actions_and_blobs(&usage);
	evict_all_due(&usage);
	write_sizes(&usage);
}

/* Forty images have a million actions and blobs, so they are scanned only after some growth. */
struct gc_result cache_gc__run(const struct cache_gc *gc)
{
	g_auto(usage_t) usage = usage__new(gc);
	struct sizes sizes = read_sizes(gc->cache);
	bool alone = cache__claim(), scan;
	guint64 before;

	for (enum kind kind = 0; kind <= KIND_RESULT; kind++) {
		if (folders[kind] && (alone || kind == KIND_BUILD || kind == KIND_RESULT))
			add_kind(&usage, kind);
	}
	scan = gc->thorough || sizes.added > sizes.counted / 8 ||
	       usage.bytes + sizes.counted + sizes.added > gc->limit;
	if (scan)
		add_actions_and_blobs(&usage);
	before = usage.bytes;
	evict_all_due(&usage);
	if (scan)
		write_sizes(&usage);
	return (struct gc_result){
		.freed = before - usage.bytes,
		.left = usage.bytes,
		.alone = alone,
	};
}
