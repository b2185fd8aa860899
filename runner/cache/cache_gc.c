#include "cache/cache_gc.h"

#include "cache/build_store.h"
#include "cache/cache.h"
#include "util/file.h"
#include "util/listing.h"

#define IDLE_DAYS_MAX 30

/* The order of eviction. What saves the least time for its size goes first. */
enum kind {
	KIND_SCRATCH,
	KIND_KERNEL,
	KIND_DOWNLOAD,
	KIND_ROOT,
	KIND_UNFINISHED,
	KIND_BUILD,
	KIND_SOURCE,
	KIND_LAST_RESULTS,
	KIND_COVERAGE,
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
	[KIND_COVERAGE] = CACHE_COVERAGE,
};

struct entry {
	enum kind kind;
	char *path;
	guint64 bytes;
	gint64 used; /* 0 if nothing can use it; no later than the quota's "since" */
};

struct usage {
	const struct cache_gc *gc;
	GPtrArray *entries;
	GHashTable *snapshots; /* a name: the entry of the latest build of it */
	guint64 bytes;
};

static void entry__free(void *data)
{
	g_free(((struct entry *)data)->path);
	g_free(data);
}

static void usage__clear(struct usage *usage)
{
	g_hash_table_unref(usage->snapshots);
	g_ptr_array_unref(usage->entries);
}

typedef struct usage usage_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(usage_t, usage__clear)

static struct usage usage__new(const struct cache_gc *gc)
{
	return (struct usage){
		.gc = gc,
		.entries = g_ptr_array_new_with_free_func(entry__free),
		.snapshots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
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

/* Note the snapshots of the builds that are kept inside the one in @dir. */
static void use_inner_snapshots(struct usage *usage, const char *dir, struct entry *entry)
{
	for_each_string(name, STRV(BUILD_LAST_GOOD, BUILD_PREVIOUS, BUILD_BRANCH)) {
		g_autofree char *inner = g_build_filename(dir, name, NULL);
		g_auto(build_info_t) info = { 0 };

		if (!build_info__read(&info, inner))
			continue;
		use_snapshot(usage, info.snapshot, entry);
		use_inner_snapshots(usage, inner, entry);
	}
}

static void read_build(struct usage *usage, struct entry *entry)
{
	g_auto(build_info_t) info = { 0 };

	if (!build_info__read(&info, entry->path)) {
		entry->used = 0;
		return;
	}
	entry->bytes = info.bytes;
	use_snapshot(usage, info.snapshot, entry);
	use_inner_snapshots(usage, entry->path, entry);
}

/* Another run's snapshot is needed only while a stored build was made from it. */
static void add_entry(struct usage *usage, enum kind kind, const char *name)
{
	const struct entry *build = g_hash_table_lookup(usage->snapshots, name);
	struct entry *entry = g_new0(struct entry, 1);
	struct stat st;

	entry->kind = kind;
	entry->path = g_build_filename(usage->gc->cache, folders[kind], name, NULL);
	if (kind != KIND_SCRATCH && !lstat(entry->path, &st))
		entry->used = MIN(st.st_mtim.tv_sec * G_USEC_PER_SEC + st.st_mtim.tv_nsec / 1000,
				  usage->gc->since);
	if (kind == KIND_SOURCE && entry->used < usage->gc->since)
		entry->used = build ? build->used : 0;
	if (kind == KIND_BUILD || kind == KIND_UNFINISHED)
		read_build(usage, entry);
	entry->bytes = entry->bytes ?: listing__bytes(entry->path);
	usage->bytes += entry->bytes;
	g_ptr_array_add(usage->entries, entry);
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *left = *(struct entry *const *)a, *right = *(struct entry *const *)b;

	if (left->used != right->used)
		return left->used < right->used ? -1 : 1;
	return (int)left->kind - (int)right->kind;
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
	g_ptr_array_sort(usage->entries, compare_entries);
}

/* Rename it first, so that a kill cannot leave half an entry in the cache. */
static void evict(struct usage *usage, const struct entry *entry)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(usage->gc->cache, NULL);
	g_autofree char *gone = scratch ? g_build_filename(scratch, "gone", NULL) : NULL;

	if (!gone || rename(entry->path, gone))
		file__remove_tree(entry->path); /* as on a full disk */
	usage->bytes -= entry->bytes;
}

/*
 * This run's own builds are not evicted, or each would push out one that the next run needs first.
 */
bool cache_gc__make_room(const struct cache_gc *gc, guint64 bytes)
{
	g_auto(usage_t) usage = usage__new(gc);

	if (bytes > gc->limit)
		return false;
	add_kind(&usage, KIND_BUILD);
	for_each(const struct entry, entry, usage.entries) {
		if (usage.bytes + bytes > gc->limit && entry->used < gc->since)
			evict(&usage, entry);
	}
	return usage.bytes + bytes <= gc->limit;
}

struct gc_result cache_gc__run(const struct cache_gc *gc)
{
	gint64 idle = gc->since - IDLE_DAYS_MAX * G_TIME_SPAN_DAY;
	g_auto(usage_t) usage = usage__new(gc);
	bool alone = cache__claim();
	guint64 before;

	for (enum kind kind = 0; kind <= KIND_RESULT; kind++) {
		if (alone || kind == KIND_BUILD || kind == KIND_RESULT)
			add_kind(&usage, kind);
	}
	before = usage.bytes;
	for_each(const struct entry, entry, usage.entries) {
		if (entry->used < idle || usage.bytes > gc->limit)
			evict(&usage, entry);
	}
	return (struct gc_result){
		.freed = before - usage.bytes,
		.left = usage.bytes,
		.alone = alone,
	};
}
