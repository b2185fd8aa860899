#include "cache/cache.h"
#include "cache/cache_gc.h"
#include "cmd/cmd.h"
#include "history/prune.h"
#include "report/publish.h"

static void print_gc_result(const struct cache_gc *gc, struct gc_result gc_result)
{
	g_autofree char *freed = g_format_size(gc_result.freed);
	g_autofree char *left = g_format_size(gc_result.left);
	g_autofree char *limit = g_format_size(gc->limit);
	g_autofree char *line = g_strdup_printf("Freed %s. The cache holds %s; its limit is %s.",
						freed, left, limit);
	g_autofree char *plain = text__printable(line, -1); /* GLib's spaces are hard ones */

	puts(plain);
	if (!gc_result.alone)
		say("another dm is running, so that is of builds and results alone");
}

int cmd__gc(struct invocation *call, GError **error)
{
	const char *limit = invocation__value(call, "cache-limit");
	struct cache_gc gc = { .since = g_get_real_time(), .thorough = true };
	unsigned int days, removed;

	if (!read_cache_limit(limit, &gc.limit, error) || !prune__read_days(&days, error))
		return EXIT_USAGE;
	if (!file__make_dir(call->cache, error))
		return EXIT_ERROR;
	gc.cache = call->cache;
	cache__enter(call->cache);
	print_gc_result(&gc, cache_gc__run(&gc));
	removed = prune(call->results, days);
	if (removed) {
		g_autofree char *runs = text__count(removed, "old run");

		printf("Removed %s from the results.\n", runs);
	}
	publish__index(call->results);
	return finish_output(error);
}
