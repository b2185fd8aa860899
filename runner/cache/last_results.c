#include "cache/last_results.h"

#include "cache/cache.h"

/* @name is a cell's, or a kernel's for all of its cells. */
static char *locate(const char *cache, const char *name)
{
	g_autofree char *key = digest__of(STRV(name ?: ""));

	return g_build_filename(cache, CACHE_LAST_RESULTS, key, NULL);
}

json_t *last_results__load(const char *cache, const struct cell *cell)
{
	g_autofree char *own = locate(cache, cell->name);
	g_autofree char *any = locate(cache, cell->kernel);

	return json__load(own, NULL) ?: json__load(any, NULL);
}

struct last_result last_results__find(const json_t *results, const struct result *test)
{
	const json_t *last = json_object_get(results, test->name);

	return (struct last_result){
		.seconds = json_number_value(json_object_get(last, "seconds")),
		.failed = json__flag(last, "failed"),
	};
}

void last_results__update(const char *cache, const struct cell *cell, const struct record *record)
{
	g_autoptr(json_t) old = last_results__load(cache, cell);
	g_autoptr(json_t) results = json_object();
	g_autofree char *dir = g_build_filename(cache, CACHE_LAST_RESULTS, NULL);
	g_autofree char *own = locate(cache, cell->name);
	g_autofree char *any = locate(cache, cell->kernel);

	json_object_update(results, old);
	for_each(const struct result, test, record->results) {
		bool failed = test->status == STATUS_FAIL && !cell__expects(cell, test);

		if (test->kind == RESULT_TEST && test->tries)
			json_object_set_new(
				results, test->name,
				json_pack("{sf sb}", "seconds", test->seconds, "failed", failed));
	}
	if (json_object_size(results) && file__make_dir(dir, NULL) &&
	    json__save(results, own, NULL))
		json__save(results, any, NULL);
}
