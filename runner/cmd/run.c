#include "cmd/cmd.h"
#include "history/commits.h"
#include "report/classic.h"
#include "report/publish.h"
#include "run/compared_cells.h"
#include "run/host.h"
#include "run/resume.h"
#include "run/scheduler.h"
#include "source/source.h"
#include "store/shards.h"

static char *name_hosts(const GPtrArray *hosts)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);

	for_each(const struct host, host, hosts)
		strings__add(names, host->name);
	return strings__join(names, ", ");
}

/* Write the finished run's summary, pages and logs. */
static void publish_everywhere(const struct report *report)
{
	publish__run(report);
	report__text(report, stdout);
	fflush(stdout);
	classic__write_logs(report);
	if (report->run->complete && report->run->plan->mailed)
		classic__mail(report);
}

/*
 * ~/.dm.destination often names a public list. So only unattended runs are mailed, and those that
 * classic dm would have made: of a tarball that $PERF_TARBALL or $BUILD_TARBALL names.
 */
static bool is_mailed(const struct planner *planner, const struct run_options *options)
{
	const char *location = run_options__source(options);
	g_autofree char *folder = location ? source__folder(location, &command_project) : NULL;

	return planner->unattended || (location && !options->source && !folder);
}

/*
 * Store a run that says why it could not start. Otherwise the previous night's Ok would still be
 * the latest result.
 */
static void store_problem(const struct run_options *options, bool mailed, const char *results,
			  gint64 start, const GError *problem)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(run_t) run = NULL;
	g_autoptr(report_t) report = NULL;
	struct plan *plan = plan__new();

	plan->problem = text__one_line(problem->message);
	plan->source.name = source__public_name(run_options__source(options) ?: "no source");
	plan->source.sha256 = g_strdup("");
	plan->label = g_strdup(options->label);
	plan->untrusted = options->untrusted;
	plan->mailed = mailed;
	plan->dm = g_strdup(self__version());
	run = run__create(results, plan, start, &error);
	if (!run || !run__end(run, true, &error)) {
		say("that it did not run could not be stored: %s", error->message);
		return;
	}
	report = report__new(run, NULL);
	publish_everywhere(report);
	publish__index(results);
}

static int execute_run(const struct planner *planner, struct run *run, const char *results)
{
	g_autofree char *cells = text__count(run->plan->cells->len, "cell");
	g_autofree char *slots = planner->hosts ? name_hosts(planner->hosts) :
						  text__count(planner->slots, "CPU slot");
	g_autofree char *again = plan__dm_command(run->plan, STRV("--resume"));
	g_autoptr(report_t) report = NULL;
	bool stored;

	say("%s on %s, into %s", cells, slots, run->dir);
	if (plan__uses_host(run->plan))
		say("--kernel host: the source's tests run as root on this host, in a privileged "
		    "container, with every capability, device and PMU; they can trace any process "
		    "and change the kernel's settings");
	publish__index(results); /* in case this run is killed */
	stored = scheduler__run(planner, run);
	if (planner->unattended && !run->plan->untrusted && !run->plan->shard && !interrupted(NULL))
		stored &= compared_cells__compare_with_last(planner, run);
	stored &= scheduler__end(run);
	report = report__new(run, NULL);
	publish_everywhere(report);
	if (report->verdict->status == STATUS_SKIP)
		say("every cell was skipped");
	if (report->summary->is_resumable)
		say("\"%s\" would run the steps that did not finish, or were errors", again);
	planner__clean_up(planner, report, results);
	return exit_status(MAX(report->verdict->status, stored ? STATUS_SKIP : STATUS_ERROR));
}

/* NULL, with no error, if it is a new run that is wanted. */
static struct run *find_resumed(struct planner *planner, const struct run_options *options,
				const struct invocation *call, gint64 start, GError **error)
{
	struct run *run = options->dry_run ? NULL : resume(planner, options, call, start, error);

	if (options->dry_run)
		bad_input(error, "--resume has no --dry-run; \"dm report\" shows what is left");
	else if (run)
		say("resuming run %s, with its own cells and its own %s (%.12s)", run->id,
		    run->plan->source.name, run->plan->source.head ?: run->plan->source.sha256);
	else if (!*error && !run_options__source(options))
		bad_input(error, "there is no run to resume in %s", call->results);
	else if (!*error)
		say("there is no run of that source to resume, so this is a new one");
	return run;
}

static bool make_plan(struct planner *planner, const struct run_options *options,
		      struct invocation *call, GError **error)
{
	g_autoptr(plan_t) whole = NULL;
	struct shard shard;

	if (!options->shard)
		return planner__make(planner, options, call, error);
	if (!shard__parse(&shard, options->shard, error) ||
	    !planner__make(planner, options, call, error))
		return false;
	whole = planner->plan;
	planner->plan = shard__cut(shard, whole, error);
	return planner->plan;
}

static struct run *start_run(struct planner *planner, const struct run_options *options,
			     const char *results, gint64 start, GError **error)
{
	const char *location = run_options__source(options);
	g_autofree char *tree = location ? source__folder(location, planner->worker.project) : NULL;
	struct run *run = run__create(results, g_steal_pointer(&planner->plan), start, error);

	if (run && tree && !run->plan->untrusted)
		commits__note(run, tree);
	return run;
}

int cmd__run(struct invocation *call, GError **error)
{
	gint64 start = g_get_monotonic_time();
	struct run_options o;
	g_auto(planner_t) planner = { 0 };
	g_autoptr(run_t) run = NULL;

	if (!run_options__read(&o, call, error))
		return EXIT_USAGE;
	interrupt__catch();
	run = invocation__has(call, "resume") ? find_resumed(&planner, &o, call, start, error) :
						NULL;
	if (*error)
		return EXIT_USAGE;
	if (!run && !make_plan(&planner, &o, call, error)) {
		if ((planner.unattended || o.label) && !o.dry_run && !interrupt__signal())
			store_problem(&o, is_mailed(&planner, &o), call->results, start, *error);
		return EXIT_USAGE;
	}
	if (o.dry_run)
		return print_cells(&planner, error);
	if (!run)
		planner.plan->mailed = is_mailed(&planner, &o);
	(run ? run->plan : planner.plan)->fail_fast = invocation__has(call, "fail-fast");
	run = run ?: start_run(&planner, &o, call->results, start, error);
	return run ? execute_run(&planner, run, call->results) : EXIT_ERROR;
}
