#include "gate/gate_run.h"

#include "cache/build_store.h"
#include "cache/cache.h"
#include "run/scheduler.h"
#include "source/source.h"

static const char *const stages[] = {
	[STAGE_TIP] = "build and test the tip",
	[STAGE_BASE] = "ask the base about what failed or was skipped",
	[STAGE_BISECT] = "find the commit of each new failure",
	[STAGE_COMMANDS] = "compare the commands of the two perfs",
	[STAGE_COMMITS] = "build the other commits",
	[STAGE_LINES] = "count the changed lines that the tests run",
};

void gate_run__begin(struct gate_run *gate_run, gint64 started)
{
	g_autofree char *size = series__size(gate_run->series);
	g_autofree char *cells = text__count(gate_run->plan->cells->len, "cell");

	gate_run->stage =
		(struct stage){ .started = started, .number = STAGE_TIP, .count = STAGE_LINES };
	gate_run->planner.stage = &gate_run->stage;
	gate_run->sources = g_new0(struct source, gate_run->series->commits->len);
	say("checking %s of %s, in %s. The plan is to:", size, gate_run->series->name, cells);
	for (enum gate_stage stage = STAGE_TIP; stage <= STAGE_LINES; stage++)
		fprintf(stderr, "    %d. %s\n", stage, stages[stage]);
}

void gate_run__clear(struct gate_run *gate_run)
{
	for (unsigned int i = 0; gate_run->sources && i < gate_run->series->commits->len; i++)
		source__clear(&gate_run->sources[i]);
	g_free(gate_run->sources);
	planner__clear(&gate_run->planner);
}

/* The repository of commits that were made from mail goes; run__rerun() names the run's copy. */
void gate_run__name_source(const struct gate_run *gate_run, struct plan *plan)
{
	const struct series *series = gate_run->series;

	text__set(&plan->source.name, g_strdup(series->name));
	if (series->mailbox)
		g_clear_pointer(&plan->source.location, g_free);
	text__set(&plan->rerun, run_options__rerun(&gate_run->options, plan));
	text__set(&plan->source.location, source__public_name(series->top));
}

const struct source *gate_run__source(struct gate_run *gate_run, const struct commit *commit,
				      GError **error)
{
	struct source *source = &gate_run->sources[commit->index];
	const struct source_request request = {
		.location = gate_run->series->repository,
		.rev = commit->hash,
		.project = gate_run->planner.worker.project,
		.cache = gate_run->call->cache,
		.results = gate_run->call->results,
	};

	if (source->snapshot || source__acquire(source, &request, error))
		return source;
	source__clear(source);
	*source = (struct source){ 0 };
	return NULL;
}

/*
 * A cell that was skipped for something that the tip's source lacks may be able to run on @plan's
 * source.
 */
static void review_skip_reasons(const struct gate_run *gate_run, struct plan *plan)
{
	const struct project *project = gate_run->planner.worker.project;
	g_autofree char *tip =
		cache__source_dir(gate_run->call->cache, gate_run->plan->source.snapshot);
	g_autofree char *dir = cache__source_dir(gate_run->call->cache, plan->source.snapshot);

	for_each(struct cell, cell, plan->cells) {
		const struct cell *built = cell->build->cell;
		g_autofree char *at_tip =
			built->image->problem ? NULL : project->skip_reason(built, tip);

		if (!built->image->problem && !g_strcmp0(cell->skip, at_tip))
			text__set(&cell->skip, project->skip_reason(built, dir));
	}
}

static void announce(const struct gate_run *gate_run, const struct planner *planner,
		     const struct commit *commit, const struct plan *plan)
{
	const struct series *series = gate_run->series;
	const struct cell *first = plan->cells->pdata[0];
	g_autofree char *cite = commit__cite(commit);
	const char *role = commit->letter ? "" : "commit ";
	const char *purpose = "";

	if (commit == series->base)
		role = "the base, ";
	else if (commit == series->tip)
		role = "the tip, ";
	if (planner->worker.cleans)
		purpose = ", to try \"make clean\"";
	else if (planner->worker.old_build)
		purpose = ", by a plain make over the base's output";
	else if (plan->repeat)
		purpose = ", to see how often tests fail";
	else if (first->coverage && first->test)
		purpose = ", to see which lines the tests run";
	else if (plan->unasked)
		purpose = ", without the tests that the tip passed";
	else if (commit == series->base && !first->test)
		purpose = ", for the tip's build to start from";
	else if (!gate_run->run && commit == series->tip)
		purpose = ", to see what a build compiles";
	stage__say(&gate_run->stage, "%s%s%s", role, cite, purpose);
}

static struct run *run_plan(struct gate_run *gate_run, const struct planner *planner,
			    const struct commit *commit, struct plan *taken, enum depth depth,
			    GError **error)
{
	gint64 start = g_get_monotonic_time();
	const struct series *series = gate_run->series;
	g_autoptr(plan_t) plan = taken;
	g_autofree char *results = g_build_filename(
		gate_run->run ? gate_run->run->dir : gate_run->planner.worker.throwaway, RUN_SERIES,
		NULL);
	const struct source *source;
	struct run *run;

	if (interrupted(error))
		return NULL;
	announce(gate_run, planner, commit, plan);
	source = commit == series->tip ? &gate_run->plan->source :
					 gate_run__source(gate_run, commit, error);
	if (!source)
		return NULL;
	source__clear(&plan->source);
	source__copy(&plan->source, source);
	if (commit != series->tip ||
	    (gate_run->run && !((struct cell *)plan->cells->pdata[0])->coverage))
		g_clear_pointer(&plan->changed_lines, json_decref);
	plan->untrusted = commit != series->base || !gate_run->trust_base || depth > DEPTH_TESTS;
	gate_run__name_source(gate_run, plan);
	g_clear_pointer(&plan->base, g_free);
	review_skip_reasons(gate_run, plan);
	run = run__create(results, g_steal_pointer(&plan), start, error);
	if (run) {
		gate_run->stored &= scheduler__run(planner, run);
		gate_run->stored &= scheduler__end(run);
	}
	return run;
}

/* This borrows all that it has. */
static struct planner on_this_host(const struct gate_run *gate_run)
{
	struct planner planner = gate_run->planner;

	planner.hosts = NULL;
	planner.slots = planner.own_slots;
	return planner;
}

static bool find_base_build(struct gate_run *gate_run, const char *cell, struct build_info *info)
{
	const struct worker *worker = &gate_run->planner.worker;
	g_autofree char *path = build_store__path(
		gate_run->trust_base ? worker->cache : worker->throwaway, cell, BUILD_LATEST);
	const struct source *base = gate_run__source(gate_run, gate_run->series->base, NULL);
	g_autofree char *headless = base ? source__headless(base) : NULL;

	if (headless && build_info__read(info, path) && info->result && info->binary &&
	    g_str_has_prefix(info->snapshot, headless) &&
	    !g_strcmp0(info->image_id, plan__cell(gate_run->plan, cell)->image->id))
		return true;
	build_info__clear(info);
	return false;
}

/* The base's verdict may have come from another host, or have outlived its build in the cache. */
static bool get_base_build(struct gate_run *gate_run, const char *cell, struct build_info *info,
			   GError **error)
{
	const struct planner planner = on_this_host(gate_run);
	g_autofree char *noted = g_build_filename(planner.worker.throwaway, "base", NULL);
	g_autoptr(run_t) run = NULL;
	struct plan *plan;

	if (build_info__read(info, noted))
		return true;
	if (!find_base_build(gate_run, cell, info)) {
		plan = plan__subset(gate_run->plan, STRV(cell), false);
		plan->clean = true;
		run = run_plan(gate_run, &planner, gate_run->series->base, plan, DEPTH_BUILD,
			       error);
		if (!run)
			return false;
		if (!find_base_build(gate_run, cell, info))
			return bad_machine(error, "the base's build was not kept");
	}
	build_info__write(info, noted); /* since later builds of the cell will take its place */
	return true;
}

struct run *gate_run__commit(struct gate_run *gate_run, const struct commit *commit,
			     struct plan *plan, enum depth depth, GError **error)
{
	bool over_base = depth & (DEPTH_OVER_BASE | DEPTH_CLEAN);
	struct planner planner = gate_run->run && !over_base && !(depth & DEPTH_HERE) ?
					 gate_run->planner :
					 on_this_host(gate_run);
	g_auto(build_info_t) old_build = { 0 };

	if (over_base) {
		plan->clean = true;
		planner.worker.cleans = depth & DEPTH_CLEAN;
		planner.worker.old_build = &old_build;
		if (!get_base_build(gate_run, ((struct cell *)plan->cells->pdata[0])->name,
				    &old_build, error)) {
			plan__free(plan);
			return NULL;
		}
	}
	return run_plan(gate_run, &planner, commit, plan, depth, error);
}

void gate_run__build_base(struct gate_run *gate_run, const struct plan *plan,
			  const char *const *cells)
{
	if (*cells && !plan->clean)
		run__free(gate_run__commit(gate_run, gate_run->series->base,
					   plan__subset(plan, cells, false), DEPTH_BUILD, NULL));
}

/* A comparison takes a test for missing only if both runs asked for the same ones. */
static void copy_selection(struct run *run, const struct cell *like)
{
	struct cell *cell = (struct cell *)plan__cell(run->plan, like->name);

	cell->tests = like->tests;
	g_strfreev(cell->test_names);
	cell->test_names = g_strdupv(like->test_names);
}

struct summary *gate_run__cell(struct gate_run *gate_run, const struct commit *commit,
			       const char *cell, enum depth depth, const char *const *tests,
			       unsigned int repeat, GError **error)
{
	struct plan *plan = plan__subset(gate_run->plan, STRV(cell), depth & DEPTH_TESTS);
	g_autoptr(run_t) run = NULL;

	if (!(depth & DEPTH_TESTS))
		tests = NULL;
	plan->repeat = repeat ?: plan->repeat;
	/* No result is cached for those few tests alone, so the base's build may be reused. */
	plan->clean |= depth & DEPTH_AGAIN && commit == gate_run->series->base && !tests;
	for_each(struct cell, each, plan->cells) {
		g_autoptr(GPtrArray) words = strings__new(NULL);

		for_each_string(name, tests)
			strings__printf(words, BY_SUITE "%s", name);
		if (tests && each->tests >= TESTS_SOME)
			cell__set_tests(each, strings__strv(words));
	}
	run = gate_run__commit(gate_run, commit, plan, depth, error);
	if (!run)
		return NULL;
	for_each(const struct cell, each, run->plan->cells) {
		struct record *record =
			tests && each->test ? run->records[each->test->index] : NULL;

		/* That the commit lacks those few tests, or skips them, is an answer. */
		if (record && record->status == STATUS_SKIP && !each->skip)
			record->status = STATUS_PASS;
		if (record)
			copy_selection(run, plan__cell(gate_run->plan, each->name));
	}
	return summary__new(run);
}

/* Add to @passed each test and check of @record whose whole suite passed at the first try. */
static void add_passed(json_t *passed, const struct record *record)
{
	g_autoptr(GHashTable) doubted = g_hash_table_new(g_str_hash, g_str_equal);

	for_each(const struct result, result, record->results) {
		if (result->status != STATUS_PASS || result->failures)
			g_hash_table_add(doubted, *result->suite ? result->suite : result->name);
	}
	for_each(const struct result, result, record->results) {
		g_autofree char *key = result__key(result);

		if (!g_hash_table_contains(doubted, *result->suite ? result->suite : result->name))
			json_object_set_new(passed, key, json_true());
	}
}

/*
 * What passed at the tip is no regression, whatever it does on the base. But a test step that
 * failed as a whole is compared as a whole, and so are a sanitizer's reports. A guest leaves out
 * what ran in the tip's container.
 */
static json_t *find_unasked(const struct run *tip)
{
	json_t *unasked = json_object();

	for_each(const struct cell, cell, tip->plan->cells) {
		const struct record *record = cell->test ? tip->records[cell->test->index] : NULL;
		const struct record *followed =
			record ? run__earlier(tip, cell->test).followed : NULL;
		json_t *passed = record ? json_object() : json_true();

		if (record && record->status == STATUS_PASS && !json_object_size(record->hazards))
			add_passed(passed, record);
		for (unsigned int i = 0; followed && i < followed->results->len; i++) {
			g_autofree char *key = result__key(followed->results->pdata[i]);

			if (result__ran(followed->results->pdata[i]))
				json_object_set_new(passed, key, json_true());
		}
		json_object_set_new(unasked, cell->name, passed);
	}
	return unasked;
}

/*
 * A step is a Skip if none of its tests ran. Where the base has none of the series' tests, or skips
 * them, that says nothing of the step, which is taken to be as the tip's.
 */
static void align_empty_step(struct record *base, const struct record *tip)
{
	if (!base || !tip || base->status > STATUS_PASS || tip->status > STATUS_PASS)
		return;
	for_each(const struct result, result, base->results) {
		if (result__ran(result))
			return;
	}
	base->status = tip->status;
	text__set(&base->reason, g_strdup(tip->reason));
}

struct summary *gate_run__base(struct gate_run *gate_run, GError **error)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);
	g_autoptr(run_t) base = NULL;
	struct plan *plan;

	for_each(const struct cell, cell, gate_run->plan->cells)
		strings__add(names, cell->name);
	plan = plan__subset(gate_run->plan, strings__strv(names), true);
	plan->unasked = find_unasked(gate_run->run);
	base = gate_run__commit(gate_run, gate_run->series->base, plan, DEPTH_TESTS, error);
	if (!base)
		return NULL;
	for_each(const struct cell, cell, base->plan->cells) {
		const struct step *at_tip = plan__cell(gate_run->plan, cell->name)->test;

		if (cell->test && !cell->skip)
			align_empty_step(base->records[cell->test->index],
					 gate_run->run->records[at_tip->index]);
	}
	return summary__new(base);
}
