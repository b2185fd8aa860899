#include "profiler/needs.h"

#include "profiler/perf.h"
#include "profiler/workload.h"
#include "util/text.h"

#define PROBE_SECONDS 60

/* By the names that workloads/needs.c prints. */
static const struct {
	const char *name, *what;
} abilities[NEED_COUNT] = {
	[NEED_EVENTS] = { "events", "perf_event_open" },
	[NEED_TRACEFS] = { "tracefs", "tracefs" },
	[NEED_SYSTEM_WIDE] = { "system-wide", "system-wide events" },
	[NEED_KALLSYMS] = { "kallsyms", "kernel addresses in /proc/kallsyms" },
	[NEED_KERNEL_CALLCHAINS] = { "callchains", "call chains that may enter the kernel" },
	[NEED_COUNTERS] = { "counters", "hardware counters" },
	[NEED_KERNEL_HEADERS] = { "headers", "the running kernel's headers" },
};

/*
 * Tests that fail, where they should skip, for want of something. Each is run all the same, and
 * its failure is excused only on a host where that need is measured to be missing.
 */
static const struct {
	const char *test;
	enum need need;
} dependents[] = {
	{ "Read samples using the mmap interface", NEED_TRACEFS },
	{ "Test event parsing", NEED_TRACEFS },
	{ "Parse sched tracepoints fields", NEED_TRACEFS },
	{ "syscalls:sys_enter_openat event fields", NEED_TRACEFS },
	{ "perf script task-analyzer tests", NEED_TRACEFS },
	{ "perf script task-analyzer tests", NEED_SYSTEM_WIDE },
	{ "test perf probe of function from different CU", NEED_TRACEFS },
	{ "perftool-testsuite_report", NEED_SYSTEM_WIDE },
	{ "Object code reading", NEED_KALLSYMS },
	{ "perf pipe recording and injection test", NEED_KERNEL_CALLCHAINS },
	{ "Zstd perf.data compression/decompression", NEED_KERNEL_CALLCHAINS },
	{ "perf script tests", NEED_KERNEL_CALLCHAINS },
	{ "perf all metricgroups test", NEED_COUNTERS },
	{ "perf all metricgroups test", NEED_SYSTEM_WIDE },
	{ "perf all metrics test", NEED_COUNTERS },
	{ "perf all metrics test", NEED_SYSTEM_WIDE },
	{ "kbuild searching", NEED_KERNEL_HEADERS },
	{ "Compile source for BPF prologue generation", NEED_KERNEL_HEADERS },
};

void needs__measure(struct needs *needs, struct sandbox *sandbox, const char *cc, const char *work)
{
	const struct command build = { STRV(cc, "-o", "needs", "needs.c"), .dir = WORK_DIR };
	const struct command run = { STRV("./needs"), .dir = WORK_DIR };
	g_autofree char *messages = NULL;
	g_autofree char *answers = NULL;

	if (!workload__stage(work, "needs", NULL) ||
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

void needs__clear(struct needs *needs)
{
	for (enum need need = 0; need < NEED_COUNT; need++)
		g_clear_pointer(&needs->missing[need], g_free);
}

const char *needs__excuse(const struct needs *needs, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(dependents); i++) {
		if (needs->missing[dependents[i].need] && text__matches(dependents[i].test, name))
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
