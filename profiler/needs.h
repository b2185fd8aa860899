/* What some tests need of the host or the build, and whether that has it. */
#pragma once

#include "profiler/tools.h"
#include "project/test_job.h"

enum need {
	NEED_EVENTS,
	NEED_TRACEFS,
	NEED_SYSTEM_WIDE,
	NEED_KERNEL_EVENTS,
	NEED_KALLSYMS,
	NEED_KERNEL_CALLCHAINS,
	NEED_COUNTERS,
	NEED_UNCORE,
	NEED_KERNEL_HEADERS,
	NEED_FUNCTION_TRACER,
	NEED_BTF,
	NEED_VMLINUX,
	NEED_NO_MODULES,
	NEED_BPF,
	NEED_LOCKED_MEMORY,
	NEED_ROOT,
	NEED_BUILD_ID,
	NEED_SPEED,
	NEED_LIBELF,
	NEED_BPF_SKELETONS,
	NEED_LIBPYTHON,
};

#define NEED_COUNT (NEED_LIBPYTHON + 1)

/* A set of needs, with a bit for each. */
typedef unsigned int need_set;
#define NEED(name) (1U << NEED_##name)

struct needs {
	/* For each that is missing, what it is and what the attempt gave; else NULL. */
	char *missing[NEED_COUNT];
	struct tools *tools; /* may be NULL */
};

#define REFUSALS_PROGRAM "refusals"

/*
 * Build workloads/needs.c with @cc in the toolchain of @tests, and run it in the job's sandbox.
 * This also builds REFUSALS_PROGRAM, in WORK_DIR.
 */
bool needs__measure(struct needs *needs, const struct test_job *tests, const char *cc,
		    GError **error);
/* Add the libraries that a build's @features say it was made without. */
void needs__read_features(struct needs *needs, const json_t *features);
void needs__clear(struct needs *needs);

/* The needs that have one of these @names, as known.json spells them. */
need_set need_set__from_names(const char *const *names);

/* Those of @set that are missing. */
need_set needs__missing(const struct needs *needs, need_set set);

/* The few that the author of a patch would want to know of, such as "no hardware counters". */
GStrv needs__list_lacks(const struct needs *needs);

/* "needs tracefs (No such file or directory)", for a @set of missing needs. */
char *needs__describe(const struct needs *needs, need_set set);
