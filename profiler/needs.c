#include "profiler/needs.h"

#include "profiler/perf.h"
#include "util/file.h"
#include "util/text.h"

#define PROBE_SECONDS 300

/* By the names that workloads/needs.c prints, or of perf's features. */
static const struct {
	const char *name, *what;
} abilities[NEED_COUNT] = {
	[NEED_EVENTS] = { "events", "perf_event_open" },
	[NEED_TRACEFS] = { "tracefs", "tracefs" },
	[NEED_SYSTEM_WIDE] = { "system-wide", "system-wide events" },
	[NEED_KERNEL_EVENTS] = { "kernel-mode", "events that count in the kernel" },
	[NEED_KALLSYMS] = { "kallsyms", "kernel addresses in /proc/kallsyms" },
	[NEED_KERNEL_CALLCHAINS] = { "callchains", "call chains that may enter the kernel" },
	[NEED_COUNTERS] = { "counters", "hardware counters" },
	[NEED_KERNEL_HEADERS] = { "headers", "the running kernel's headers" },
	[NEED_FUNCTION_TRACER] = { "functions", "the kernel's function tracer" },
	[NEED_BTF] = { "btf", "the kernel's BTF" },
	[NEED_LIBELF] = { "libelf", "a perf with libelf" },
	[NEED_LIBPYTHON] = { "libpython", "a perf with libpython" },
};

#define PARANOID "perf_event_paranoid"

/*
 * Tests that fail, where they should skip, for want of something. Each is run all the same. Its
 * failure is excused only where that need is measured to be missing, and its output has the sign
 * of it: failing in any other way, it still fails.
 */
static const struct {
	const char *test;
	enum need need;
	const char *sign;
} dependents[] = {
	{ "Read samples using the mmap interface", NEED_TRACEFS, "evsel__new\\w*\\(sys_enter" },
	{ "Test event parsing", NEED_TRACEFS, "^running test \\d+ 'syscalls:" },
	{ "Parse sched tracepoints fields", NEED_TRACEFS, "evsel__newtp" },
	{ "syscalls:sys_enter_openat event fields", NEED_TRACEFS, "evsel__newtp" },
	{ "perf script task-analyzer tests", NEED_TRACEFS, "perf record failed|failed to open" },
	{ "test perf probe of function from different CU", NEED_TRACEFS, "Failed to add events" },
	{ "perf trace enum augmentation tests", NEED_TRACEFS, "^Tracing non-syscall tracepoint" },
	{ "perftool-testsuite_report", NEED_SYSTEM_WIDE, "FAIL .* prepare the perf.data" },
	{ "test Intel TPEBS counting mode", NEED_SYSTEM_WIDE, "^Testing with --record-tpebs" },
	{ "Object code reading", NEED_KALLSYMS, "map__load failed" },
	{ "Setup struct perf_event_attr", NEED_KERNEL_EVENTS, "expected exclude_hv=0, got 1" },
	{ "perf pipe recording and injection test", NEED_KERNEL_CALLCHAINS, PARANOID },
	{ "Zstd perf.data compression/decompression", NEED_KERNEL_CALLCHAINS, PARANOID },
	{ "perf script tests", NEED_KERNEL_CALLCHAINS, PARANOID },
	{ "perf all metric*s test", NEED_COUNTERS, "^Testing " },
	{ "perf all metric*s test", NEED_SYSTEM_WIDE, PARANOID },
	{ "kbuild searching", NEED_KERNEL_HEADERS, "kernel building directory" },
	{ "Compile source for BPF prologue generation", NEED_KERNEL_HEADERS,
	  "kernel building directory" },
	{ "perf ftrace tests", NEED_FUNCTION_TRACER, "^ftrace is not supported on this system" },
	{ "perf record offcpu profiling tests", NEED_BTF, "Basic off-cpu test \\[Failed record" },
	{ "dlfilter C API", NEED_LIBELF, "^Failed to find program symbols" },
	{ "'import perf' in python", NEED_LIBPYTHON, "No module named 'perf'" },
	{ "*", NEED_EVENTS,
	  PARANOID "|failed opening event|Couldn't open (?:the )?evlist|"
		   "perf_event_open.*(?:error -(?:1|13|38)\\b|denied|permitted)" },
};

/* These cannot run at all without perf_event_open, and do not say so. */
static const char *const recorders[] = {
	"Event times",
	"perf annotate basic tests",
	"build id cache operations",
	"daemon operations",
	"perf diff tests",
	"perf record tests",
	"perf all PMU test",
	NULL,
};

/*
 * A failed TEST_ASSERT, a crash, or a misparsed event that is no tracepoint: no need explains it.
 */
static const char real_fault[] =
	"FAILED \\S+\\.c:\\d+|Segmentation fault|Aborted|core dumped|"
	"Event test failure: test \\d+ '(?![^']*(?:syscalls|sched|9p|\\*):)";

void needs__measure(struct needs *needs, struct sandbox *sandbox, const char *cc, const char *work)
{
	const struct command build = {
		.argv = STRV(cc, "-o", "needs", "needs.c"),
		.dir = WORK_DIR,
	};
	const struct command run = { .argv = STRV("./needs"), .dir = WORK_DIR };
	g_autofree char *messages = NULL;
	g_autofree char *answers = NULL;

	if (!file__put_shipped(work, WORKLOADS "/needs.c", NULL) ||
	    sandbox__run(sandbox, &build, PROBE_SECONDS, &messages) ||
	    sandbox__run(sandbox, &run, PROBE_SECONDS, &answers))
		return;
	for (enum need need = 0; need < NEED_COUNT; need++) {
		g_autofree char *pattern = g_strdup_printf("^%s: no: (.*)", abilities[need].name);
		g_autofree char *why = text__capture(pattern, answers);

		if (why)
			needs->missing[need] =
				g_strdup_printf("%s (%s)", abilities[need].what, why);
	}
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
}

static bool shows(const char *output, const char *pattern)
{
	return g_regex_match_simple(pattern, output, G_REGEX_MULTILINE, 0);
}

const char *needs__excuse(const struct needs *needs, const char *name, const char *output)
{
	if (needs->missing[NEED_EVENTS] && text__matches_any(recorders, name))
		return needs->missing[NEED_EVENTS];
	if (shows(output, real_fault))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(dependents); i++) {
		if (needs->missing[dependents[i].need] && text__matches(dependents[i].test, name) &&
		    shows(output, dependents[i].sign))
			return needs->missing[dependents[i].need];
	}
	return NULL;
}

GStrv perf__missing_abilities(struct sandbox *sandbox, const struct image *image, const char *work)
{
	g_autoptr(GStrvBuilder) missing = g_strv_builder_new();
	struct needs needs = { 0 };

	needs__measure(&needs, sandbox, image__has(image, "gcc") ? "gcc" : "clang", work);
	for (enum need need = 0; need < NEED_COUNT; need++) {
		if (needs.missing[need])
			g_strv_builder_add(missing, needs.missing[need]);
	}
	needs__clear(&needs);
	return g_strv_builder_end(missing);
}
