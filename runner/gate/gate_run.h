/* One "dm check" under way, and the runs that it makes of the commits of its series. */
#pragma once

#include "run/planner.h"

/* The parts of a check, in their order. */
enum gate_stage {
	STAGE_TIP = 1,
	STAGE_BASE,
	STAGE_BISECT,
	STAGE_COMMANDS,
	STAGE_COMMITS,
	STAGE_LINES,
};

struct gate_run {
	struct planner planner;
	struct run_options options;
	struct invocation *call;
	const struct series *series;
	struct plan *plan; /* the tip's */
	struct run *run; /* likewise, which holds the others; NULL until the plan is whole */
	struct stage stage;
	struct source *sources; /* by the index of a commit; each is made at its first use */
	bool trust_base;
	bool stored;
};

enum depth {
	DEPTH_BUILD = 0,
	DEPTH_TESTS = 1,
	DEPTH_AGAIN = 2, /* a second try, with no result from the cache */
	DEPTH_OVER_BASE = 4, /* a plain make over the base's output */
	DEPTH_CLEAN = 8, /* "make clean" of that output, and of an empty folder */
	DEPTH_HERE = 16, /* on this host */
};

/* Say what the stages are, and begin the first. */
void gate_run__begin(struct gate_run *gate_run, gint64 started);
void gate_run__clear(struct gate_run *gate_run);

/* Give @plan, which is of a commit of the series, a name and a command that outlast the gate. */
void gate_run__name_source(const struct gate_run *gate_run, struct plan *plan);

/* It belongs to @gate_run. */
const struct source *gate_run__source(struct gate_run *gate_run, const struct commit *commit,
				      GError **error);

/* Build the base in these @cells of @plan. Only its builds are kept for others to start from. */
void gate_run__build_base(struct gate_run *gate_run, const struct plan *plan,
			  const char *const *cells);

/*
 * Carry out @plan, which this takes, on @commit. Until the tip has a run, it is done on this host
 * and is not kept.
 */
struct run *gate_run__commit(struct gate_run *gate_run, const struct commit *commit,
			     struct plan *plan, enum depth depth, GError **error);

/*
 * The summary of @commit in the tip's cell called @cell, or NULL. If @tests is not NULL, only the
 * tests and checks of those names are run. Each gets @repeat tries, unless that is 0.
 */
struct summary *gate_run__cell(struct gate_run *gate_run, const struct commit *commit,
			       const char *cell, enum depth depth, const char *const *tests,
			       unsigned int repeat, GError **error);

/* Once the tip has been run: run the base in every cell, without the tests that the tip passed. */
struct summary *gate_run__base(struct gate_run *gate_run, GError **error);
