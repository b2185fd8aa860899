/* Properties of the trace, and of the digest of an action's inputs. */
#include "cache/inputs.h"

#include "random.h"

#define ACTIONS 12
#define FILES 16
#define SPAWN                                                                         \
	"/" SEPARATOR "22" SEPARATOR TO_LOG SEPARATOR TO_LOG SEPARATOR "sh" SEPARATOR \
	"1" SEPARATOR "sh"

static char *dir;
static struct folder *output;
static GTree *source;

/* Actions that overlap. @writers gets a bit for each action that writes each file. */
static GPtrArray *random_events(unsigned int *writers)
{
	GPtrArray *events = strings__new(NULL);

	for (int begun = 1; begun <= ACTIONS; begun++) {
		strings__printf(events, "%c%d %d 0", EVENT_BEGIN, begun, begun);
		strings__printf(events, "%c%d " SPAWN, EVENT_SPAWN, begun);
		for (int left = below(6); left--;) {
			int action = g_test_rand_int_range(MAX(begun - 2, 1), begun + 1);
			int file = below(FILES);
			bool writes = below(3) == 0;
			enum event write = writers[file] ? EVENT_CHANGE : EVENT_CREATE;

			strings__printf(events, "%c%d " TRACER_OUTPUT "/%d",
					writes ? write : EVENT_READ, action, file);
			strings__printf(events, "%c%d " TRACER_OUTPUT "/absent/%d",
					below(2) ? EVENT_ABSENT : EVENT_NO_HEADER, action, file);
			writers[file] |= (unsigned int)writes << action;
		}
	}
	return events;
}

static struct trace *read_events(const GPtrArray *events)
{
	struct trace *trace = trace__new(source, output);

	for_each(const char, line, events)
		trace__add_line(trace, line);
	return trace;
}

static void test_shared_files_are_never_reused(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		unsigned int writers[FILES] = { 0 };
		g_autoptr(GPtrArray) events = random_events(writers);
		g_autoptr(trace_t) trace = read_events(events);

		g_assert_null(trace->void_reason);
		g_assert_cmpuint(trace->actions->len, ==, ACTIONS);
		for_each(const struct action, action, trace->actions) {
			unsigned int own = 1U << action->number;

			for (int file = 0; file < FILES; file++) {
				if ((writers[file] & own) && writers[file] != own)
					g_assert_true(action->uncacheable && action->entangled);
			}
		}
	}
}

/* The host opens these paths, so none may lead out of its folder. */
static void test_damage_is_harmless(void)
{
	for (int round = 0; round < ROUNDS * 10; round++) {
		g_autoptr(GPtrArray) events = random_events((unsigned int[FILES]){ 0 });
		char *line = events->pdata[below((int)events->len)];
		g_autoptr(trace_t) trace = NULL;

		strings__printf(events, "%c1 " TRACER_OUTPUT "/%s/x", EVENT_CREATE,
				below(2) ? ".." : "a/../..");
		line[below((int)strlen(line))] = "/. Barlu9\xff\1"[below(11)];
		trace = read_events(events);
		for_each_key(const char, path, trace->files)
			g_assert_null(strstr(path, "/../"));
		for_each(const struct action, action, trace->actions) {
			g_autoptr(GPtrArray) inputs = inputs__of(action);

			g_free(inputs__digest(inputs, trace, action));
		}
	}
}

/* What an action that starts now would find at @inputs. */
static char *digest_now(const GPtrArray *inputs)
{
	g_autoptr(GPtrArray) events = strings__new(STRV("B1 1 0", "c1 " SPAWN));
	g_autoptr(trace_t) trace = read_events(events);

	return inputs__digest(inputs, trace, trace__action(trace, 1));
}

/* Files 0 to 3 are read, 4 to 7 are sought, and the others are of no concern. */
static void test_digest_follows_the_inputs_alone(void)
{
	g_autoptr(GPtrArray) inputs = strings__new(STRV("s" TRACER_OUTPUT));
	int versions[FILES] = { 0 }; /* 0 is absent */

	for (int file = 0; file < 4; file++) {
		strings__printf(inputs, "%c" TRACER_OUTPUT "/%d", INPUT_FILE, file);
		strings__printf(inputs, file % 2 ? "%c%d" : "%c" TRACER_OUTPUT "/%d",
				file % 2 ? INPUT_HEADER_NAME : INPUT_ABSENT, file + 4);
	}
	for (int round = 0; round < ROUNDS; round++) {
		int file = below(FILES), version = below(3);
		g_autofree char *path = g_strdup_printf("/%d", file);
		const char *name = path + 1;
		g_autofree char *before = digest_now(inputs);
		g_autofree char *after = NULL;
		bool matters = file < 4 ? version != versions[file] :
					  file < 8 && !version != !versions[file];

		folder__remove(output, name);
		folder__forget(output, path);
		if (version)
			g_assert_true(file__put(dir, name, version == 1 ? "a" : "b", 1, NULL));
		versions[file] = version;
		after = digest_now(inputs);
		g_assert_nonnull(after);
		g_assert_cmpint(strcmp(before, after) != 0, ==, matters);
	}
}

int main(int argc, char **argv)
{
	g_autoptr(scratch_dir) scratch = g_dir_make_tmp(NULL, NULL);
	g_autoptr(folder_t) folder = folder__open(scratch);
	bool whole;
	g_autoptr(GTree) empty = folder__manifest(folder, NULL, &whole);

	init_seeded(&argc, &argv);
	dir = scratch;
	output = folder;
	source = empty;
	g_test_add_func("/trace/shared-files-are-never-reused", test_shared_files_are_never_reused);
	g_test_add_func("/trace/damage-is-harmless", test_damage_is_harmless);
	g_test_add_func("/trace/digest-follows-the-inputs-alone",
			test_digest_follows_the_inputs_alone);
	return g_test_run();
}
