#include "run/resume.h"

#include "history/summary.h"
#include "run/rules.h"
#include "source/git.h"
#include "source/source.h"

static bool is_meant(const struct summary *run, const struct run_options *options,
		     const char *commit)
{
	const char *location = run_options__source(options);
	g_autofree char *source = location ? source__public_name(location) : NULL;

	return !run->gate && !*run->problem &&
	       (!options->label || !g_ascii_strcasecmp(options->label, run->label)) &&
	       (!source || (!strcmp(source, run->location) &&
			    command_project__is_chosen() == !!*run->project)) &&
	       (!options->rev || !g_strcmp0(commit, run->head)) &&
	       (!options->shard || !strcmp(options->shard, run->shard));
}

/* If the named source has since been run with other contents, an older run of it is not resumed. */
static char *find_run(const struct run_options *options, const char *results)
{
	const char *location = run_options__source(options);
	g_autofree char *commit = options->rev ? git__resolve(location, options->rev, NULL) : NULL;
	g_auto(GStrv) ids = runs__list(results);
	g_autofree char *latest = NULL;

	for_each_string(id, ids) {
		g_autofree char *dir = g_build_filename(results, id, NULL);
		g_autoptr(summary_t) run = run__is_id(id) && !journal__is_live(dir) ?
						   summary__open_head(dir, NULL) :
						   NULL;

		if (!run || !is_meant(run, options, commit))
			continue;
		latest = latest ?: g_strdup(run->sha256);
		if (location && strcmp(latest, run->sha256) != 0)
			break;
		if (run->is_resumable)
			return g_steal_pointer(&dir);
	}
	return NULL;
}

static bool names_host(const char *kernels)
{
	g_autofree char *lower = g_ascii_strdown(kernels ?: "", -1);
	g_auto(GStrv) words = text__split(lower, ",");

	return g_strv_contains(const_strv(words), "host");
}

static bool prepare(struct planner *planner, const struct plan *plan,
		    const struct run_options *options, const struct invocation *call,
		    GError **error)
{
	const struct source_request request = {
		.location = run_options__source(options),
		.project = project_for(plan->project),
		.cache = call->cache,
		.results = call->results,
	};
	struct worker *worker = &planner->worker;
	struct run_options with_source = *options;
	g_autoptr(matrix_t) matrix = NULL;

	/* The run's source must not name the hosts either. */
	if (!request.location)
		with_source.source = plan->source.location;
	matrix = rules__load(&with_source, NULL, NULL, error);
	if (!matrix)
		return false;
	if (plan__uses_host(plan) && (options->untrusted || !names_host(options->kernels)))
		return bad_input(error, "it tests as root on this host, which takes --kernel host "
					"again, and no --untrusted");
	if (!run_options__hosts(options, matrix, &planner->hosts, error) ||
	    (plan__uses_host(plan) && !planner__may_be_root(planner, error)) ||
	    !planner__query_hosts(planner, NULL, error))
		return false;
	worker->project = request.project;
	worker->engine = invocation__open_engine(call, error);
	if (!worker->engine || !source__restore(plan, request, error))
		return false;
	worker__measure(worker);
	if (g_strcmp0(plan->dm, self__version()) != 0)
		say("the run was begun by dm %s, and is finished by %s", plan->dm ?: "1.0",
		    self__version());
	return !plan->mounts || !strcmp(plan->mounts, worker->key_base.mounts) ||
	       bad_input(error, "VMLINUX and PERF_SRC_DIR are not as they were for it");
}

struct run *resume(struct planner *planner, const struct run_options *options,
		   const struct invocation *call, gint64 started, GError **error)
{
	g_autofree char *dir = find_run(options, call->results);
	g_autoptr(run_t) run = dir && planner__read_limits(planner, options, call, error) ?
				       run__reopen(dir, started, error) :
				       NULL;

	if (!run || prepare(planner, run->plan, options, call, error))
		return g_steal_pointer(&run);
	g_prefix_error(error, "run %s cannot be resumed: ", run->id);
	return NULL;
}
