#include "run/result_cache.h"

#include "cache/build_store.h"
#include "cache/cache.h"
#include "model/record.h"

#define RECORD_FILE "record.json"
#define LOG_FILE "log"

static char *locate(const char *cache, const char *key, const char *name)
{
	return g_build_filename(cache, CACHE_RESULTS, key, name, NULL);
}

/* NULL unless there is a whole one. Its origin is set. */
static struct record *read_record(const char *cache, const char *key)
{
	g_autofree char *dir = locate(cache, key, NULL);
	g_autofree char *path = locate(cache, key, RECORD_FILE);
	g_autoptr(json_t) json = json__load(path, NULL);

	cache__touch(dir);
	return json__string(json, "origin") ? record__from_json(json) : NULL;
}

static GBytes *read_log(const char *cache, const char *key)
{
	g_autofree char *log = locate(cache, key, LOG_FILE);

	return file__bytes(log);
}

/* Put its log at @path, in place of any other. */
static bool copy_log(const char *cache, const char *key, const char *path)
{
	g_autofree char *log = locate(cache, key, LOG_FILE);

	return !access(log, R_OK) && (!unlink(path) || errno == ENOENT) &&
	       file__copy(log, path, NULL);
}

/* Store @record, whose log is at @log_path, as from the run @origin. */
static void write_record(const char *cache, const char *key, const struct record *record,
			 const char *log_path, const char *origin)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(cache, NULL);
	g_autofree char *path = scratch ? g_build_filename(scratch, RECORD_FILE, NULL) : NULL;
	g_autofree char *log = scratch ? g_build_filename(scratch, LOG_FILE, NULL) : NULL;
	g_autofree char *dir = locate(cache, key, NULL);
	g_autoptr(json_t) json = record__to_json(record);

	json_object_set_new(json, "origin", json_string(origin));
	json_object_del(json, "differs");
	if (scratch && json__save(json, path, NULL) && file__copy(log_path, log, NULL))
		cache__publish(scratch, dir, NULL);
}

static void remove_record(const char *cache, const char *key)
{
	g_autofree char *dir = locate(cache, key, NULL);

	file__remove_tree(dir);
}

static bool is_reusable(const struct record *record)
{
	for_each(const struct result, result, record->results) {
		if (!result__is_reusable(result))
			return false;
	}
	return record->status <= STATUS_PASS && !record->werror_causes->len;
}

/* A step that leaves out what ran in another has other tests whenever that changes. */
static char *step_key(const struct worker *worker, const struct step *step, struct earlier earlier,
		      const char *source_id, const char *binary)
{
	g_autofree char *key = key__step(&worker->key_base, worker->plan, step, source_id, binary);
	g_autoptr(GPtrArray) parts = strings__new(STRV(key));

	if (!earlier.followed)
		return g_steal_pointer(&key);
	for_each(const struct result, result, earlier.followed->results) {
		if (result__ran(result))
			strings__add(parts, result->id, result->name);
	}
	return digest__of(strings__strv(parts));
}

/*
 * A build is stored under one of two keys, depending on whether it read HEAD. Its tests are stored
 * under the source_id of its record. *@key is set to the key found.
 */
static struct record *find(const struct worker *worker, const struct step *step,
			   struct earlier earlier, const char *binary, char **key)
{
	const struct source *source = &worker->plan->source;
	g_autofree char *headless = source__headless(source);

	/* A stored record has neither the lines that ran nor those that were compiled. */
	if (step->kind == STEP_TEST ? step->cell->coverage : !!worker->plan->changed_lines)
		return NULL;
	for_each_string(source_id, STRV(earlier.build ? earlier.build->source_id : source->snapshot,
					earlier.build ? NULL : headless)) {
		struct record *record;

		text__set(key, step_key(worker, step, earlier, source_id, binary));
		record = read_record(worker->cache, *key);
		if (record)
			return record;
	}
	return NULL;
}

static bool may_reuse(const struct plan *plan, const struct step *step)
{
	return !plan->clean && !(plan->repeat && step->kind == STEP_TEST);
}

struct record *result_cache__find(const struct worker *worker, const struct step *step,
				  struct earlier earlier, const char *log_path)
{
	g_autofree char *key = NULL;
	const char *binary = earlier.build ? earlier.build->binary : NULL;
	struct record *record =
		may_reuse(worker->plan, step) ? find(worker, step, earlier, binary, &key) : NULL;

	if (!record || !is_reusable(record) || !strcmp(record->origin, worker->run_id) ||
	    !copy_log(worker->cache, key, log_path)) {
		record__free(record);
		return NULL;
	}
	record->step = step->index;
	record->cached = true;
	record->seconds = 0;
	return record;
}

struct record *result_cache__find_partial(const struct worker *worker, const struct step *step,
					  struct earlier earlier, const char *binary, GBytes **log)
{
	g_autofree char *key = NULL;
	struct record *record =
		may_reuse(worker->plan, step) ? find(worker, step, earlier, binary, &key) : NULL;

	*log = record ? read_log(worker->cache, key) : NULL;
	if (*log && strcmp(record->origin, worker->run_id) != 0)
		return record;
	record__free(record);
	return NULL;
}

static bool add_cached(GPtrArray *records, const struct worker *worker, const struct run *run,
		       const struct step *step)
{
	g_autofree char *log = run__log_path(run, step);
	struct earlier earlier = run__earlier(run, step);
	struct record *record;

	for_each(const struct record, found, records) {
		if (step->after && found->step == step->after->index)
			earlier.build = found;
		if (step->follows && found->step == step->follows->index)
			earlier.followed = found;
	}
	record = result_cache__find(worker, step, earlier, log);
	if (record)
		g_ptr_array_add(records, record);
	return record;
}

/*
 * A cached result is not used if the stored build is of another source, since "dm shell" would then
 * show the wrong build.
 */
static bool stored_build_differs(const struct worker *worker, const struct step *step,
				 const struct record *record)
{
	g_autofree char *path = build_store__path(worker->cache, step->cell->name, BUILD_LATEST);
	g_autofree char *key =
		key__step(&worker->key_base, worker->plan, step, record->source_id, NULL);
	g_auto(build_info_t) info = { 0 };

	return !worker->plan->untrusted && build_info__read(&info, path) &&
	       g_strcmp0(info.result, key) != 0;
}

GPtrArray *result_cache__find_build_and_tests(const struct worker *worker, const struct run *run,
					      const struct step *step)
{
	const GPtrArray *steps = worker->plan->steps;
	GPtrArray *records = g_ptr_array_new_with_free_func(record__free);
	bool whole = !run->records[step->index] && add_cached(records, worker, run, step) &&
		     !stored_build_differs(worker, step, records->pdata[0]);

	for_each(const struct step, test, step->test_steps) {
		if (whole && ((struct record *)records->pdata[0])->status == STATUS_PASS)
			whole = test->cell->skip || run->records[test->index] ||
				add_cached(records, worker, run, test);
	}
	while (!whole && records->len) {
		const struct record *record = records->pdata[0];
		g_autofree char *log = run__log_path(run, steps->pdata[record->step]);

		unlink(log);
		g_ptr_array_remove_index(records, 0);
	}
	return records;
}

static char *describe_change(const char *kind, const char *name, enum status was, enum status is)
{
	return was == is ? NULL :
			   g_strdup_printf("%s %s was %s; now it is %s", kind, name,
					   status__label(was), status__label(is));
}

static bool has_unasked(const struct record *record)
{
	for_each(const struct result, result, record->results) {
		if (!g_strcmp0(result->reason, NOT_ASKED))
			return true;
	}
	return false;
}

/* The first thing in which they differ, or NULL. Their steps ran the same tests, in one order. */
static char *compare(const struct step *step, const struct record *was, const struct record *is)
{
	bool both_whole = !has_unasked(was) && !has_unasked(is);
	char *text = both_whole ? describe_change("the", step_kind__name(step->kind), was->status,
						  is->status) :
				  NULL;

	for (unsigned int i = 0; !text && i < MIN(was->results->len, is->results->len); i++) {
		const struct result *old = was->results->pdata[i], *new = is->results->pdata[i];

		if (result__is_reusable(old) && g_strcmp0(new->reason, NOT_ASKED) != 0)
			text = describe_change(result_kind__name(new->kind), new->name, old->status,
					       new->status);
	}
	if (!text && was->results->len != is->results->len)
		text = g_strdup("it had other tests");
	if (!text && !json_equal(was->features, is->features))
		text = g_strdup("it had other features");
	return text;
}

void result_cache__store(const struct worker *worker, const struct step *step,
			 struct earlier earlier, struct record *record, const char *log_path)
{
	g_autofree char *key = NULL;
	struct record *cached = NULL;
	g_autofree char *difference = NULL;

	/*
	 * An error says nothing about the source, and a build with a network may depend on
	 * anything, so neither is cached.
	 */
	if (record->status == STATUS_ERROR || worker->plan->network ||
	    !(earlier.build ?: record)->source_id || (earlier.build && step->cell->coverage))
		return;
	cached = find(worker, step, earlier, record->binary, &key);
	difference = cached ? compare(step, cached, record) : NULL;
	if (difference)
		record->differs = g_strdup_printf("in run %s, %s", cached->origin, difference);
	if (!worker->plan->untrusted) {
		if (key)
			remove_record(worker->cache, key);
		text__set(&key, step_key(worker, step, earlier,
					 (earlier.build ?: record)->source_id, record->binary));
		remove_record(worker->cache, key); /* there may be one that cannot be read */
		if (record->status <= STATUS_PASS)
			write_record(worker->cache, key, record, log_path, worker->run_id);
	}
	record__free(cached);
}
