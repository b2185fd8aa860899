#include "gate/gate.h"

#include "gate/regression.h"

void gate__clear(struct gate *gate)
{
	g_clear_pointer(&gate->regressions, g_ptr_array_unref);
	g_clear_pointer(&gate->errors, g_ptr_array_unref);
	g_clear_pointer(&gate->differences, g_ptr_array_unref);
	g_clear_pointer(&gate->compared, g_ptr_array_unref);
	g_clear_pointer(&gate->flaky, g_ptr_array_unref);
	json_decref(gate->notes);
	g_clear_pointer(&gate->runs, g_hash_table_unref);
	g_clear_pointer(&gate->summaries, g_ptr_array_unref);
}

struct bisection {
	struct gate *gate;
	struct symptom *symptom;
	const char *cell;
	enum depth again;
};

static const struct cell_summary *run_at(const struct bisection *bisection,
					 const struct commit *commit)
{
	bool is_of_tests = bisection->symptom->result->kind >= RESULT_TEST_STEP;

	return gate__summary_of(bisection->gate, commit, bisection->cell,
				bisection->again | (is_of_tests ? DEPTH_TESTS : DEPTH_BUILD));
}

/* If the base has no such failure, a commit that only rewords it is not the first bad one. */
static enum presence presence_at(void *context, const struct commit *commit)
{
	const struct bisection *bisection = context;
	const struct symptom *symptom = bisection->symptom;
	const struct cell_summary *cell_summary = run_at(bisection, commit);

	if (cell_summary && !symptom->loss && cell_summary__fails(cell_summary, symptom->result) &&
	    !cell_summary__fails(summary__cell(bisection->gate->base, bisection->cell),
				 symptom->result))
		return PRESENCE_YES;
	return cell_summary ? symptom__in(symptom, cell_summary) : PRESENCE_UNKNOWN;
}

/*
 * Run the cell again. A failed test or a time-out may be chance, and the base's result may come
 * from another day.
 */
static void try_again(const struct bisection *first, struct regression *regression)
{
	struct bisection bisection = { first->gate, first->symptom, first->cell, DEPTH_AGAIN };
	const struct commit *base = bisection.gate->series->base;
	const struct cell_summary *at_base = run_at(first, base);
	const struct result_summary *before =
		cell_summary__find(at_base, first->symptom->result->key);
	bool stale = bisection.symptom->result->kind >= RESULT_TEST_STEP &&
		     (before ? before->cached : !at_base->tested) &&
		     g_ptr_array_find(regression->seen->parents, base, NULL);
	enum presence presence = presence_at(&bisection, regression->seen);

	if (presence == PRESENCE_NO)
		regression->doubt = DOUBT_FLAKY;
	else if (presence == PRESENCE_UNKNOWN ||
		 (stale && presence_at(&bisection, base) == PRESENCE_UNKNOWN))
		regression->doubt = DOUBT_MACHINE;
	else if (stale && presence_at(&bisection, base) == PRESENCE_YES)
		regression->doubt = DOUBT_BASE;
	regression->unproven = regression->doubt;
}

static void find_doubt(const struct bisection *bisection, struct regression *regression)
{
	enum result_kind kind = bisection->symptom->result->kind;

	regression->doubt = regression__doubt(regression);
	for_each(const struct commit, commit, regression->suspects) {
		const struct cell_summary *cell_summary = run_at(bisection, commit);

		if (commit != regression->seen &&
		    (!cell_summary || symptom__hidden_by_error(bisection->symptom, cell_summary)))
			regression->doubt = DOUBT_MACHINE;
		regression->unproven |= commit == bisection->gate->series->base;
	}
	if (!regression->doubt && kind != RESULT_CAUSE && kind != RESULT_RACE &&
	    kind != RESULT_FEATURE)
		try_again(bisection, regression);
}

/*
 * The first bad commit may also have a failure from an earlier commit. That failure then does not
 * hide this one.
 */
static struct regression find_first_bad(struct bisection *bisection, const struct commit *bad)
{
	struct regression regression = {
		.cell = plan__cell(bisection->gate->plan, bisection->cell),
		.result = bisection->symptom->result,
		.loss = bisection->symptom->loss,
		.seen = bad,
	};

	gate__announce_bisection(bisection->gate, bisection->symptom->result->name);
	for (int pass = 0; pass < 2; pass++) {
		g_clear_pointer(&regression.suspects, g_ptr_array_unref);
		regression.suspects =
			bisect(bisection->gate->series, regression.seen, presence_at, bisection);
		regression.seen = regression.suspects->pdata[regression.suspects->len - 1];
		bisection->symptom->seen = run_at(bisection, regression.seen);
	}
	regression.text = symptom__describe(bisection->symptom, bisection->symptom->seen);
	regression.seen_in = bisection->symptom->seen;
	find_doubt(bisection, &regression);
	return regression;
}

/* The change has the message of its first cell's compiler, so look up this cell's own. */
static struct symptom symptom_in_cell(const struct gate *gate, const struct change *change,
				      const char *cell)
{
	const struct cell_summary *cell_summary = summary__cell(gate->comparison->run, cell);
	const struct result_summary *own = change->symptom.result;

	for_each_result(result, cell_summary) {
		if (own->kind == RESULT_CAUSE && result->kind == RESULT_CAUSE &&
		    !cell_summary__find(cell_summary, own->key) &&
		    !strcmp(result->group, own->group) &&
		    !cell_summary__find(summary__cell(gate->base, cell), result->key))
			return (struct symptom){ .seen = cell_summary, .result = result };
	}
	return (struct symptom){ cell_summary, own, change->symptom.loss };
}

static void bisect_change(struct gate *gate, const struct change *change)
{
	const struct result_summary *result = change->symptom.result;
	g_autoptr(GPtrArray) by_rate =
		change->symptom.loss ? strings__new(NULL) : rate__find_cells(gate, result);
	g_autoptr(GPtrArray) cells = strings__new(NULL);
	struct regression regression;
	struct symptom symptom;
	const char *cell;

	for_each_string(name, strings__strv(change->cells))
		strings__add(cells, strings__has(by_rate, name) ? NULL : name);
	if (!cells->len)
		return;
	cell = gate__quickest_cell(gate, cells);
	symptom = symptom_in_cell(gate, change, cell);
	regression = find_first_bad(
		&(struct bisection){ .gate = gate, .symptom = &symptom, .cell = cell },
		gate->series->tip);
	regression.cells = g_steal_pointer(&cells);
	regression.only = change->only;
	gate__add_regression(gate, regression);
}

static const struct commit *find_fix(struct bisection *bisection, const struct commit *bad)
{
	const struct series *series = bisection->gate->series;

	for_each(const struct commit, commit, series->commits) {
		g_autofree bool *ancestors = g_new0(bool, series->commits->len);

		series__mark_ancestors(series, commit, ancestors);
		if (ancestors[bad->index] && presence_at(bisection, commit) == PRESENCE_NO)
			return commit;
	}
	return NULL;
}

/* Find the build errors that first appear in @commit, and that the base does not have. */
static void bisect_build(struct gate *gate, const struct commit *commit,
			 const struct cell_summary *cell_summary)
{
	for_each_result(result, cell_summary) {
		struct symptom symptom = { .seen = cell_summary, .result = result };
		struct bisection bisection = { .gate = gate,
					       .symptom = &symptom,
					       .cell = cell_summary->cell };
		const struct cell_summary *base = run_at(&bisection, gate->series->base);
		bool inherited = symptom__in(&symptom, base) == PRESENCE_YES ||
				 symptom__hidden_by_error(&symptom, base);
		struct regression regression;

		if (result->kind > RESULT_CAUSE || result->status != STATUS_FAIL ||
		    result->expected)
			continue;
		for_each(const struct commit, parent, commit->parents)
			inherited = inherited || presence_at(&bisection, parent) == PRESENCE_YES;
		if (inherited)
			continue;
		regression = find_first_bad(&bisection, commit);
		regression.cells = strings__new(STRV(cell_summary->cell));
		regression.mended = find_fix(&bisection, commit);
		gate__add_regression(gate, regression);
	}
}

struct plain_make {
	struct gate *gate;
	enum depth depth;
};

static enum presence plain_make_fails(void *context, const struct commit *commit)
{
	const struct plain_make *make = context;
	const char *cell = make->gate->plain_cell->name;
	const struct cell_summary *build = gate__summary_of(make->gate, commit, cell, DEPTH_BUILD);

	if (build && build->build == STATUS_PASS)
		build = gate__summary_of(make->gate, commit, cell, make->depth);
	else
		build = NULL;
	if (build && build->build == STATUS_FAIL)
		return PRESENCE_YES;
	return build && build->build == STATUS_PASS ? PRESENCE_NO : PRESENCE_UNKNOWN;
}

/*
 * Developers and linux-next build over an old output, where a stale file or rule can stop make.
 * They clean it too.
 */
static void check_plain_make(struct gate *gate, enum depth depth)
{
	const struct series *series = gate->series;
	const struct cell *cell = gate->plain_cell;
	struct regression regression = { .cell = cell, .plain_make = depth };
	struct plain_make make = { gate, depth };
	const struct cell_summary *failed;

	if (!gate->choice->changes || cell->is_build_test || image__has(cell->image, "host") ||
	    summary__cell(gate->base, cell->name)->build != STATUS_PASS ||
	    plain_make_fails(&make, series->tip) != PRESENCE_YES ||
	    plain_make_fails(&make, series->base) != PRESENCE_NO)
		return;
	gate__announce_bisection(gate, depth == DEPTH_CLEAN ? "make clean" : "the plain make");
	regression.suspects = bisect(series, series->tip, plain_make_fails, &make);
	regression.seen = regression.suspects->pdata[regression.suspects->len - 1];
	regression.doubt = regression__doubt(&regression);
	regression.cells = strings__new(STRV(cell->name));
	regression.seen_in = failed = gate__summary_of(gate, regression.seen, cell->name, depth);
	for_each_result(result, failed) {
		if (!regression.result && result->status == STATUS_FAIL)
			regression.result = result;
	}
	if (regression.result)
		regression.text =
			symptom__describe(&(struct symptom){ .result = regression.result }, failed);
	else
		regression.text = g_strdup("the build fails");
	gate__add_regression(gate, regression);
}

static bool is_plainer(const struct gate *gate, const struct cell *cell, const struct cell *other)
{
	bool builds = summary__cell(gate->base, cell->name)->build == STATUS_PASS;

	if (builds != (summary__cell(gate->base, other->name)->build == STATUS_PASS))
		return builds;
	if (cell__is_plainer(other, cell))
		return false;
	return cell__is_plainer(cell, other) || cell == gate->choice->cell;
}

/* The cell on which to build every commit is the plainest one in which the base builds. */
static const struct cell *choose_plain_cell(const struct gate *gate)
{
	const struct cell *best = NULL;

	for_each(const struct cell, cell, gate->plan->cells) {
		if (!cell->build_cell && !cell->packaged && !cell->skip && !cell->image->problem &&
		    (!best || is_plainer(gate, cell, best)))
			best = cell;
	}
	return best;
}

static void note_errors(struct gate *gate)
{
	for_each(const struct change, change, gate->comparison->changes) {
		g_autofree char *cells = strings__join(change->cells, " ");

		if (change->kind == CHANGE_ERROR)
			gate__add_error(gate, gate->series->tip, cells, change->text);
	}
	for (unsigned int i = 0; i < gate->base->cell_list->len; i++) {
		const struct cell_summary *cell_summary = summary__cell_at(gate->base, i);

		for_each_result(result, cell_summary) {
			if (result->status == STATUS_ERROR)
				gate__add_error(gate, gate->series->base, cell_summary->cell,
						result->reason);
		}
	}
	if (gate->choice->problem)
		gate__add_error(gate, gate->series->tip, NULL, gate->choice->problem);
	if (!gate->plain_cell)
		gate__add_error(gate, gate->series->tip, NULL, "nothing could be built");
}

/* Has the series changed a source that failed to build, and passed in no cell? */
static bool is_untried(const struct gate *gate)
{
	const struct summary *tip = gate->comparison->run;
	bool failed = false;

	for (unsigned int i = 0; i < tip->cell_list->len; i++) {
		if (summary__cell_at(tip, i)->build == STATUS_PASS)
			return false;
		failed |= summary__cell_at(tip, i)->build == STATUS_FAIL;
	}
	return failed && strcmp(tip->sha256, gate->base->sha256) != 0;
}

static void trace_failures(struct gate *gate)
{
	g_autofree char *counts = comparison__counts(gate->comparison);

	stage__say(&gate->gate_run->stage, "the tip against the base: %s", counts);
	gate->gate_run->stage.number = STAGE_BISECT;
	rate__judge(gate);
	for_each(const struct change, change, gate->comparison->changes) {
		if (change_kind__regresses(change->kind))
			bisect_change(gate, change);
	}
}

static void build_each_commit(struct gate *gate)
{
	gate->gate_run->stage.number = STAGE_COMMITS;
	for_each(const struct commit, commit, gate->series->commits) {
		const struct cell_summary *built;

		if (commit->outside || commit == gate->series->tip)
			continue;
		built = gate__summary_of(gate, commit, gate->plain_cell->name, DEPTH_BUILD);
		if (built)
			bisect_build(gate, commit, built);
	}
	check_plain_make(gate, DEPTH_OVER_BASE);
	if (gate->choice->has_makefile)
		check_plain_make(gate, DEPTH_CLEAN);
}

void gate__judge(struct gate *gate)
{
	gate->regressions = g_ptr_array_new_with_free_func(regression__free);
	gate->errors = strings__new(NULL);
	gate->differences = g_ptr_array_new_with_free_func(blamed_difference__free);
	gate->compared = strings__new(NULL);
	gate->flaky = strings__new(NULL);
	gate->runs = string_table__new(NULL);
	gate->summaries = g_ptr_array_new_with_free_func(summary__free);
	gate->plain_cell = choose_plain_cell(gate);
	note_errors(gate);
	if (gate->plain_cell) {
		trace_failures(gate);
		gate->gate_run->stage.number = STAGE_COMMANDS;
		differences__find(gate);
		build_each_commit(gate);
	}
	for_each(const struct regression, regression, gate->regressions)
		gate->proven += !regression->unproven;
	if (!gate->proven && is_untried(gate))
		gate__add_error(
			gate, gate->series->tip, NULL,
			"a failure that the base has too stops the build, so nothing was linked or tested");
	if (gate->proven)
		gate->status = STATUS_FAIL;
	else
		gate->status =
			gate->regressions->len || gate->errors->len ? STATUS_ERROR : STATUS_PASS;
}
