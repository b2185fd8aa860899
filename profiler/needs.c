#include "profiler/needs.h"

#include "profiler/perf.h"

#define PROBE_SECONDS 300

/* By the names that workloads/needs.c prints, or of perf's features. known.json uses them too. */
static const struct {
	const char *name, *what;
	const char *lack; /* NULL unless it is worth telling of */
} abilities[NEED_COUNT] = {
	[NEED_EVENTS] = { "events", "perf_event_open", "no perf_event_open" },
	[NEED_TRACEFS] = { "tracefs", "tracefs", "no tracefs" },
	[NEED_SYSTEM_WIDE] = { "system-wide", "system-wide events", "no system-wide events" },
	[NEED_KERNEL_EVENTS] = { "kernel-mode", "events that count in the kernel", NULL },
	[NEED_KALLSYMS] = { "kallsyms", "kernel addresses in /proc/kallsyms", NULL },
	[NEED_KERNEL_CALLCHAINS] = { "callchains", "call chains that may enter the kernel", NULL },
	[NEED_COUNTERS] = { "counters", "hardware counters", "no hardware counters" },
	[NEED_UNCORE] = { "uncore", "uncore counters", NULL },
	[NEED_KERNEL_HEADERS] = { "headers", "the running kernel's headers", NULL },
	[NEED_FUNCTION_TRACER] = { "functions", "the kernel's function tracer", NULL },
	[NEED_BTF] = { "btf", "the kernel's BTF", NULL },
	[NEED_VMLINUX] = { "vmlinux", "the kernel's debug information", NULL },
	[NEED_NO_MODULES] = { "no-modules", "a kernel with no module loaded", NULL },
	[NEED_BPF] = { "bpf", "the bpf system call", "no BPF" },
	[NEED_LOCKED_MEMORY] = { "locked-memory", "locked memory for two recordings", NULL },
	[NEED_ROOT] = { "root", "root", "no root" },
	[NEED_BUILD_ID] = { "build-id", "a compiler that links with --build-id", NULL },
	[NEED_SPEED] = { "speed", "a CPU at full speed", "an emulated CPU" },
	[NEED_LIBELF] = { "libelf", "a perf with libelf", NULL },
	[NEED_BPF_SKELETONS] = { "bpf_skeletons", "a perf with BPF skeletons", NULL },
	[NEED_LIBPYTHON] = { "libpython", "a perf with libpython", NULL },
};

bool needs__measure(struct needs *needs, const struct test_job *tests, const char *cc,
		    GError **error)
{
	const struct job *job = tests->job;
	const struct command build = {
		.argv = STRV("sh", "-c", "\"$0\" -o $1 $1.c & \"$0\" -o needs needs.c && wait $!",
			     cc, REFUSALS_PROGRAM),
		.dir = WORK_DIR,
	};
	const struct command run = { .argv = STRV("./needs"), .dir = WORK_DIR };
	g_autofree char *messages = NULL;
	g_autofree char *answers = NULL;

	if (!file__put_shipped(job->work, WORKLOADS "/needs.c", error) ||
	    !file__put_shipped(job->work, WORKLOADS "/" REFUSALS_PROGRAM ".c", error))
		return false;
	if (sandbox__run(tests->toolchain, &build, PROBE_SECONDS, &messages) ||
	    sandbox__run(job->sandbox, &run, PROBE_SECONDS, &answers)) {
		g_autofree char *error_line = process__error_line(answers ?: messages);

		return bad_machine(error, "what tests may do here could not be measured: %s",
				   error_line);
	}
	for (enum need need = 0; need < NEED_COUNT; need++) {
		g_autofree char *why =
			text__capture(answers, "^%s: no: (.*)", abilities[need].name);

		if (why)
			needs->missing[need] =
				g_strdup_printf("%s (%s)", abilities[need].what, why);
	}
	if (tests->emulated)
		needs->missing[NEED_SPEED] =
			g_strdup_printf("%s (the guest is emulated)", abilities[NEED_SPEED].what);
	return true;
}

void needs__read_features(struct needs *needs, const json_t *features)
{
	for (enum need need = NEED_LIBELF; need < NEED_COUNT; need++) {
		if (json_is_false(json_object_get(features, abilities[need].name)))
			text__set(&needs->missing[need], g_strdup(abilities[need].what));
	}
}

void needs__clear(struct needs *needs)
{
	for (enum need need = 0; need < NEED_COUNT; need++)
		g_clear_pointer(&needs->missing[need], g_free);
	g_clear_pointer(&needs->tools, tools__free);
}

need_set need_set__from_names(const char *const *names)
{
	need_set set = 0;

	for (enum need need = 0; names && need < NEED_COUNT; need++)
		set |= (need_set)g_strv_contains(names, abilities[need].name) << need;
	return set;
}

need_set needs__missing(const struct needs *needs, need_set set)
{
	for (enum need need = 0; need < NEED_COUNT; need++)
		set &= ~((need_set)!needs->missing[need] << need);
	return set;
}

GStrv needs__list_lacks(const struct needs *needs)
{
	g_autoptr(GStrvBuilder) lacks = g_strv_builder_new();

	for (enum need need = 0; need < NEED_COUNT; need++) {
		if (needs->missing[need] && abilities[need].lack)
			g_strv_builder_add(lacks, abilities[need].lack);
	}
	return g_strv_builder_end(lacks);
}

/*
 * One message of perf's may mean any of several needs. If perf_event_open is missing, only that is
 * reported.
 */
char *needs__describe(const struct needs *needs, need_set set)
{
	g_autoptr(GPtrArray) missing = strings__new(NULL);
	g_autofree char *list = NULL;

	for (enum need need = 0; need < NEED_COUNT; need++) {
		if ((set & NEED(EVENTS) ?: set) & 1U << need)
			strings__add(missing, needs->missing[need]);
	}
	list = strings__join(missing, ", or ");
	return g_strconcat("needs ", list, NULL);
}

GStrv perf__missing_abilities(struct sandbox *sandbox, const struct image *image, const char *work)
{
	g_autoptr(GStrvBuilder) missing = g_strv_builder_new();
	struct job job = { .sandbox = sandbox, .work = work };
	const struct test_job tests = { .job = &job, .toolchain = sandbox };
	struct needs needs = { 0 };

	needs__measure(&needs, &tests, image__has(image, "gcc") ? "gcc" : "clang", NULL);
	for (enum need need = 0; need < NEED_COUNT; need++) {
		if (needs.missing[need])
			g_strv_builder_add(missing, needs.missing[need]);
	}
	needs__clear(&needs);
	return g_strv_builder_end(missing);
}
