/* From the options of "dm run" to a plan. */
#pragma once

#include "plan/profile.h"
#include "report/progress.h"
#include "report/report.h"
#include "run/options.h"
#include "run/worker.h"
#include "source/series.h"

/* A plan, and the means to carry it out. */
struct planner {
	struct plan *plan;
	struct matrix *matrix; /* that it came from; NULL for a resumed run */
	struct profile *profile; /* likewise */
	struct worker worker; /* not yet started */
	GPtrArray *hosts; /* NULL if steps run in this process */
	unsigned int slots; /* of those too */
	unsigned int own_slots; /* of this host alone */
	GPtrArray *recordings; /* the paths of the user's own; NULL for a resumed run */
	unsigned int keep_days;
	bool unattended; /* nobody watches it start; set even if no plan could be made */
	GStrv test_names; /* from --tests, or else from the user's own test sets */
	const struct series *series; /* set by the caller, if the source is the tip of one */
	const struct stage *stage; /* likewise */
};

/* Those of the options that are no part of a plan. */
bool planner__read_limits(struct planner *planner, const struct run_options *options,
			  const struct invocation *call, GError **error);

/* May its steps run as root on this host, as those of "--kernel host" do? */
bool planner__may_be_root(const struct planner *planner, GError **error);

/* Ask the hosts, if there are any, as hosts__query() does. */
bool planner__query_hosts(struct planner *planner, GPtrArray *images, GError **error);

/*
 * The cheapest mistakes to find are looked for first. This also chooses the results folder of
 * @call.
 */
bool planner__make(struct planner *planner, const struct run_options *options,
		   struct invocation *call, GError **error);

/* After the table: keep the results and the cache within their limits. Use neither after this. */
void planner__clean_up(const struct planner *planner, const struct report *report,
		       const char *results);

void planner__clear(struct planner *planner);
typedef struct planner planner_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(planner_t, planner__clear)
