/* Properties of the reader of the tracer's events. */
#include "cache/trace.h"

#include <unistd.h>

#include "cache/tracer/events.h"
#include "random.h"
#include "util/file.h"

#define ACTIONS 12
#define FILES 16

static char *events_path, *stored_path;

G_GNUC_PRINTF(4, 5)
static void tell(GString *events, enum event event, int action, const char *format, ...)
{
	va_list args;

	g_string_append_printf(events, "%c%d ", event, action);
	va_start(args, format);
	g_string_append_vprintf(events, format, args);
	va_end(args);
	g_string_append_c(events, '\0');
}

/* Actions that overlap. @writers gets a bit for each action that writes each file. */
static GString *random_events(unsigned int *writers)
{
	GString *events = g_string_new(NULL);

	for (int begun = 0; begun < ACTIONS; begun++) {
		tell(events, EVENT_BEGIN, begun, "%s", "");
		tell(events, EVENT_KEY, begun, "%x", begun);
		tell(events, EVENT_SCRIPT, begun, "echo '\n\xff' %d", begun);
		for (int left = below(6); left--;) {
			int action = g_test_rand_int_range(MAX(begun - 2, 0), begun + 1);
			int file = below(FILES);
			bool writes = below(3) == 0;

			tell(events, writes ? EVENT_WRITE : EVENT_READ, action, TRACER_OUTPUT "/%d",
			     file);
			tell(events, EVENT_NAME, action, "name %d", file);
			writers[file] |= (unsigned int)writes << action;
		}
		tell(events, EVENT_PASSED, begun, "%s", "");
	}
	tell(events, EVENT_END, 0, "%s", "");
	return events;
}

static struct trace *read_bytes(const char *bytes, size_t size)
{
	unlink(events_path);
	g_assert_true(g_file_set_contents(events_path, bytes, (gssize)size, NULL));
	return trace__read(events_path, NULL, NULL, NULL);
}

static void test_shared_files_pin(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		unsigned int writers[FILES] = { 0 };
		g_autoptr(GString) events = random_events(writers);
		g_autoptr(trace_t) trace = read_bytes(events->str, events->len);

		g_assert_cmpuint(trace->actions->len, ==, ACTIONS);
		for_each(const struct action, action, trace->actions) {
			unsigned int own = 1U << action->index;

			for (int file = 0; file < FILES; file++)
				g_assert_false((writers[file] & own) && writers[file] != own &&
					       action__is_reusable(action));
		}
	}
}

static void assert_kept(const struct action *action, const struct action *loaded)
{
	g_assert_cmpstr(action->script, ==, loaded->script);
	g_assert_cmpstr(action->names->str, ==, loaded->names->str);
	g_assert_true(action->pinned || action->writes->len == loaded->writes->len);
	g_assert_true(action__is_reusable(action) || !action__is_reusable(loaded));
	for_each(const struct traced, file, loaded->reads) {
		if (action__is_reusable(loaded) && file->writer)
			g_assert_cmpuint(file->writer->index, <, loaded->index);
	}
}

static void test_stored_whole_or_not_at_all(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(GString) events = random_events((unsigned int[FILES]){ 0 });
		g_autoptr(trace_t) trace = read_bytes(events->str, events->len);
		g_autoptr(trace_t) loaded = NULL;
		g_autoptr(GBytes) stored = NULL;

		g_assert_true(trace__save(trace, stored_path));
		loaded = trace__read(stored_path, NULL, NULL, NULL);
		for_each(const struct action, action, trace->actions)
			assert_kept(action, loaded->actions->pdata[action->index]);
		stored = file__bytes(stored_path);
		g_assert_cmpint(truncate(stored_path, below((int)g_bytes_get_size(stored))), ==, 0);
		g_assert_null(trace__read(stored_path, NULL, NULL, NULL));
	}
}

/* A key becomes the name of a file on the host. */
static void test_damage_is_harmless(void)
{
	for (int round = 0; round < ROUNDS * 10; round++) {
		g_autoptr(GString) events = random_events((unsigned int[FILES]){ 0 });
		g_autoptr(trace_t) trace = NULL;

		events->str[below((int)events->len)] = "/. BUrwk9\xff"[below(11)];
		trace = read_bytes(events->str, events->len);
		if (!trace)
			continue;
		for_each(const struct action, action, trace->actions)
			g_assert_null(strpbrk(action->key, "/."));
	}
}

int main(int argc, char **argv)
{
	g_autoptr(scratch_dir) dir = g_dir_make_tmp(NULL, NULL);

	init_seeded(&argc, &argv);
	events_path = g_build_filename(dir, "events", NULL);
	stored_path = g_build_filename(dir, "stored", NULL);
	g_test_add_func("/trace/shared-files-pin", test_shared_files_pin);
	g_test_add_func("/trace/stored-whole-or-not-at-all", test_stored_whole_or_not_at_all);
	g_test_add_func("/trace/damage-is-harmless", test_damage_is_harmless);
	return g_test_run();
}
