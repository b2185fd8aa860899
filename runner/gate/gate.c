#include "gate/gate.h"

#include "gate/bisect.h"
#include "gate/rate.h"
#include "util/text.h"

#define DOUBT_MACHINE "the machine had an error on the way"
#define DOUBT_HIDDEN "another failure hides it in the commits before"
#define DOUBT_FLAKY "it did not happen again on a second try, so it may be flaky"
#define DOUBT_BASE "the base passed only in an earlier run, and has it too today"
#define DOUBT_CHANCE "it did not fail often enough when it was repeated, so it may be flaky"
#define DOUBT_OUTSIDE "it came in with history that the series merges"

static void regression__free(void *data)
{
	struct regression *regression = data;

	g_ptr_array_unref(regression->cells);
	g_ptr_array_unref(regression->suspects);
	g_free(regression->text);
	g_free(regression);
}

void gate__clear(struct gate *gate)
{
	g_clear_pointer(&gate->regressions, g_ptr_array_unref);
	g_clear_pointer(&gate->errors, g_ptr_array_unref);
	g_clear_pointer(&gate->flaky, g_ptr_array_unref);
	json_decref(gate->coverage);
	json_decref(gate->notes);
	g_clear_pointer(&gate->runs, g_hash_table_unref);
	g_clear_pointer(&gate->summaries, g_ptr_array_unref);
}

static void add_error(struct gate *gate, const struct commit *commit, const char *cell,
		      const char *text)
{
	g_autofree char *cite = commit__cite(commit);
	g_autofree char *line = g_strdup_printf("%s on %s: %s", cite, cell, text);

	if (!g_strv_contains(strings__strv(gate->errors), line))
		strings__add(gate->errors, line);
}

/*
 * Add @regression, unless the same fault of the same commit is listed already. This takes its
 * members.
 */
static void add_regression(struct gate *gate, struct regression regression)
{
	struct regression *copy = g_memdup2(&regression, sizeof(regression));

	for_each(const struct regression, other, gate->regressions) {
		if (other->seen == regression.seen &&
		    g_strv_contains(strings__strv(other->cells), regression.cell->name) &&
		    (!strcmp(other->text, regression.text) ||
		     (other->result && regression.result &&
		      !strcmp(other->result->group, regression.result->group)))) {
			regression__free(copy);
			return;
		}
	}
	g_ptr_array_add(gate->regressions, copy);
}

/* The tests that are regressions in @cell, which a bisection need run alone; NULL for all. */
static GPtrArray *tests_in_question(const struct gate *gate, const char *cell)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);

	for_each(const struct change, change, gate->comparison->changes) {
		const struct result_summary *result = change->symptom.result;

		if (!change_kind__regresses(change->kind) || result->kind < RESULT_TEST_STEP ||
		    !g_strv_contains(strings__strv(change->cells), cell))
			continue;
		if (result->kind == RESULT_TEST_STEP)
			return NULL;
		strings__add(names, strchr(result->name, ' ') + 1);
	}
	return g_steal_pointer(&names);
}

/* A commit from which no source can be made, as one without a MANIFEST, is itself at fault. */
static const struct cell_summary *run_commit(struct gate *gate, const struct commit *commit,
					     const char *cell, enum depth depth,
					     const GPtrArray *tests, unsigned int repeat)
{
	g_autoptr(GError) error = NULL;
	struct summary *summary =
		gate_run__cell(gate->gate_run, commit, cell, depth,
			       tests ? strings__strv(tests) : NULL, repeat, &error);

	if (summary) {
		g_ptr_array_add(gate->summaries, summary);
		return summary__cell(summary, cell);
	}
	if (!commit->outside && g_error_matches(error, DM_ERROR, DM_ERROR_NO_PROJECT)) {
		struct regression regression = {
			.text = text__one_line(error->message),
			.cells = strings__new(STRV(gate->plain_cell->name)),
			.cell = gate->plain_cell,
			.seen = commit,
			.suspects = g_ptr_array_new(),
		};

		g_ptr_array_add(regression.suspects, (void *)commit);
		add_regression(gate, regression);
	} else {
		add_error(gate, commit, cell, error->message);
	}
	return NULL;
}

/* The same, but only once for the same arguments. NULL if it could not be run. */
static const struct cell_summary *run_once(struct gate *gate, const struct commit *commit,
					   const char *cell, enum depth depth,
					   const GPtrArray *tests, unsigned int repeat)
{
	g_autofree char *names = tests ? strings__join(tests, "\n") : NULL;
	g_autofree char *key =
		g_strdup_printf("%u %d %u %s\n%s", commit->index, depth, repeat, cell, names ?: "");
	const struct cell_summary *cell_summary;

	if (g_hash_table_contains(gate->runs, key))
		return g_hash_table_lookup(gate->runs, key);
	cell_summary = run_commit(gate, commit, cell, depth, tests, repeat);
	g_hash_table_insert(gate->runs, g_steal_pointer(&key), (void *)cell_summary);
	if (!cell_summary)
		return NULL;
	for_each_result(result, cell_summary)
	{
		if (result->status == STATUS_ERROR ||
		    (result->kind == RESULT_BUILD_STEP && result->status == STATUS_SKIP))
			add_error(gate, commit, cell, result->reason);
	}
	return cell_summary;
}

/* Of @commit in @cell, with the tests that are in question there. */
static const struct cell_summary *summary_of(struct gate *gate, const struct commit *commit,
					     const char *cell, enum depth depth)
{
	g_autoptr(GPtrArray) tests = tests_in_question(gate, cell);

	if (depth <= DEPTH_TESTS && (commit == gate->series->tip || commit == gate->series->base))
		return summary__cell(commit->outside ? gate->base : gate->comparison->run, cell);
	return run_once(gate, commit, cell, depth, tests, 0);
}

struct bisection {
	struct gate *gate;
	struct symptom *symptom;
	const char *cell;
	enum depth again;
	const struct rate_test *rate; /* NULL unless the symptom is judged by its rate */
};

/* Most tests need only their first batch, so those of a cell have it together. */
static const struct cell_summary *run_batch(void *context, const struct commit *commit,
					    unsigned int batch, unsigned int tries)
{
	const struct bisection *bisection = context;
	const char *name = strchr(bisection->symptom->result->name, ' ') + 1;
	g_autoptr(GPtrArray) all =
		batch ? NULL : tests_in_question(bisection->gate, bisection->cell);
	g_autoptr(GPtrArray) own = strings__new(STRV(name));

	return run_once(bisection->gate, commit, bisection->cell, DEPTH_TESTS | DEPTH_AGAIN,
			all && g_strv_contains(strings__strv(all), name) ? all : own, tries);
}

static const struct cell_summary *run_at(const struct bisection *bisection,
					 const struct commit *commit)
{
	return summary_of(bisection->gate, commit, bisection->cell,
			  bisection->again | (bisection->symptom->result->kind >= RESULT_TEST_STEP ?
						      DEPTH_TESTS :
						      DEPTH_BUILD));
}

static bool fails(const struct cell_summary *cell_summary, const struct result_summary *like)
{
	const struct result_summary *result = cell_summary__find(cell_summary, like->key);

	return result && result->status == STATUS_FAIL;
}

/*
 * If the base has no such failure, a commit that only changes its wording is not the first bad one.
 */
static enum presence presence_at(void *context, const struct commit *commit)
{
	const struct bisection *bisection = context;
	const struct symptom *symptom = bisection->symptom;
	const struct cell_summary *cell_summary = run_at(bisection, commit);

	if (cell_summary && !symptom->loss && fails(cell_summary, symptom->result) &&
	    !fails(summary__cell(bisection->gate->base, bisection->cell), symptom->result))
		return PRESENCE_YES;
	return cell_summary ? symptom__in(symptom, cell_summary) : PRESENCE_UNKNOWN;
}

/*
 * Run the cell again. A failed test or a time-out may be chance, and the base's result may come
 * from another day.
 */
static void try_again(const struct bisection *first, struct regression *regression)
{
	struct bisection bisection = {
		.gate = first->gate,
		.symptom = first->symptom,
		.cell = first->cell,
		.again = DEPTH_AGAIN,
	};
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

static const char *doubt_of_suspects(const struct regression *regression)
{
	if (regression->suspects->len > 1)
		return DOUBT_HIDDEN;
	return regression->seen->outside ? DOUBT_OUTSIDE : NULL;
}

static void find_doubt(const struct bisection *bisection, struct regression *regression)
{
	enum result_kind kind = bisection->symptom->result->kind;

	regression->doubt = doubt_of_suspects(regression);
	for_each(const struct commit, commit, regression->suspects) {
		const struct cell_summary *cell_summary = run_at(bisection, commit);

		if (commit != regression->seen &&
		    (!cell_summary || symptom__hidden_by_error(bisection->symptom, cell_summary)))
			regression->doubt = DOUBT_MACHINE;
		regression->unproven |= commit == bisection->gate->series->base;
	}
	if (!regression->doubt && kind != RESULT_CAUSE && kind != RESULT_FEATURE)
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
		.seen = bad,
	};

	for (int pass = 0; pass < 2; pass++) {
		g_clear_pointer(&regression.suspects, g_ptr_array_unref);
		regression.suspects =
			bisect(bisection->gate->series, regression.seen, presence_at, bisection);
		regression.seen = regression.suspects->pdata[regression.suspects->len - 1];
		bisection->symptom->seen = run_at(bisection, regression.seen);
	}
	regression.text = symptom__describe(bisection->symptom, bisection->symptom->seen);
	find_doubt(bisection, &regression);
	return regression;
}

/* The cell that is quickest to build: LTO takes minutes, and a guest longer. */
static const char *quickest(const struct plan *plan, const GPtrArray *names)
{
	for_each_string(name, strings__strv(names)) {
		const struct cell *cell = plan__cell(plan, name);

		if (!cell->lto && !cell->build_cell)
			return name;
	}
	return strings__strv(names)[0];
}

/* The change has the message of its first cell's compiler, so look up this cell's own. */
static struct symptom symptom_in_cell(const struct gate *gate, const struct change *change,
				      const char *cell)
{
	const struct cell_summary *cell_summary = summary__cell(gate->comparison->run, cell);
	const struct result_summary *own = change->symptom.result;

	for_each_result(result, cell_summary)
	{
		if (own->kind == RESULT_CAUSE && result->kind == RESULT_CAUSE &&
		    !cell_summary__find(cell_summary, own->key) &&
		    !strcmp(result->group, own->group) &&
		    !cell_summary__find(summary__cell(gate->base, cell), result->key))
			return (struct symptom){ .seen = cell_summary,
						 .result = result,
						 .loss = false };
	}
	return (struct symptom){ .seen = cell_summary,
				 .result = own,
				 .loss = change->symptom.loss };
}

static enum presence rate_at(void *context, const struct commit *commit)
{
	const struct bisection *bisection = context;

	if (commit == bisection->gate->series->base)
		return PRESENCE_NO;
	return rate_test__at(bisection->rate, commit);
}

static void blame_by_rate(struct bisection *bisection, struct regression *regression)
{
	const struct rate_test *rate = bisection->rate;
	unsigned int errors = bisection->gate->errors->len;

	regression->suspects = bisect(rate->series, rate->series->tip, rate_at, bisection);
	regression->seen = regression->suspects->pdata[regression->suspects->len - 1];
	regression->text =
		symptom__describe(bisection->symptom, rate_test__failure(rate, regression->seen));
	regression->doubt = doubt_of_suspects(regression);
	if (regression->suspects->len > 1 && bisection->gate->errors->len > errors)
		regression->doubt = DOUBT_MACHINE;
}

/* A test that has failed all its tries is never Ok, though repeats may clear the series. */
static void leave_unproven(const struct bisection *bisection, enum presence worse,
			   struct regression *regression)
{
	const struct rate_test *rate = bisection->rate;

	regression->seen = rate->series->tip;
	regression->suspects = g_ptr_array_new();
	g_ptr_array_add(regression->suspects, (void *)regression->seen);
	regression->text = symptom__describe(bisection->symptom, bisection->symptom->seen);
	regression->unproven = true;
	if (worse == PRESENCE_UNKNOWN)
		regression->doubt = DOUBT_MACHINE;
	else
		regression->doubt = rate->base.failed ? DOUBT_BASE : DOUBT_CHANCE;
}

/* The cells in which the tip failed a try of @test, where the base's own run did not fail it. */
static GPtrArray *cells_with_failed_try(const struct gate *gate, const struct result_summary *test)
{
	const struct summary *tip = gate->comparison->run;
	GPtrArray *cells = strings__new(NULL);

	for (unsigned int i = 0; i < tip->cell_list->len; i++) {
		const struct cell_summary *is = summary__cell_at(tip, i);
		const struct cell_summary *was = summary__cell(gate->base, is->cell);
		const struct result_summary *now = cell_summary__find(is, test->key);
		const struct result_summary *before = cell_summary__find(was, test->key);
		const struct symptom symptom = { .seen = is, .result = now };

		if (now && now->failures && !now->expected &&
		    symptom__in(&symptom, was) != PRESENCE_UNKNOWN &&
		    !(before && before->status == STATUS_FAIL && !before->passes))
			strings__add(cells, is->cell);
	}
	return cells;
}

/* A failure of every try says more than a flaky pass does, so it chooses the cell. */
static const char *cell_to_repeat(const struct gate *gate, const GPtrArray *cells,
				  const struct result_summary *test)
{
	g_autoptr(GPtrArray) failed = strings__new(NULL);

	for_each_string(cell, strings__strv(cells)) {
		if (fails(summary__cell(gate->comparison->run, cell), test))
			strings__add(failed, cell);
	}
	return quickest(gate->plan, failed->len ? failed : cells);
}

static const char *common_factor_of(const struct gate *gate, const struct result_summary *test)
{
	for_each(const struct change, change, gate->comparison->changes) {
		if (change->kind == CHANGE_FAILURE &&
		    !strcmp(change->symptom.result->key, test->key))
			return change->only;
	}
	return NULL;
}

static void judge_by_rate(struct gate *gate, const struct result_summary *test, GPtrArray *cells)
{
	const char *cell = cell_to_repeat(gate, cells, test);
	const struct cell_summary *tip = summary__cell(gate->comparison->run, cell);
	struct symptom symptom = { .seen = tip, .result = cell_summary__find(tip, test->key) };
	struct bisection bisection = { .gate = gate, .symptom = &symptom, .cell = cell };
	struct rate_test rate = {
		.symptom = &symptom,
		.series = gate->series,
		.run = run_batch,
		.context = &bisection,
	};
	struct regression regression = {
		.cell = plan__cell(gate->plan, cell),
		.result = symptom.result,
		.only = common_factor_of(gate, test),
	};
	enum presence worse = rate_test__compare_ends(&rate);

	bisection.rate = &rate;
	if (worse == PRESENCE_NO && symptom.result->status != STATUS_FAIL) {
		strings__printf(
			gate->flaky, "%s: it then failed %u of %u tries, and at the base %u of %u",
			test->name, rate.tip.failed, rate.tip.all, rate.base.failed, rate.base.all);
		return;
	}
	if (worse == PRESENCE_YES)
		blame_by_rate(&bisection, &regression);
	else
		leave_unproven(&bisection, worse, &regression);
	regression.cells = g_ptr_array_ref(cells);
	add_regression(gate, regression);
}

/* Judge each test or check that failed a try at the tip, even if a later one passed. */
static void judge_failed_tries(struct gate *gate)
{
	g_autoptr(GHashTable) judged = g_hash_table_new(g_str_hash, g_str_equal);
	const GArray *results = gate->comparison->run->results;

	for (unsigned int i = 0; i < results->len; i++) {
		const struct result_summary *test =
			&g_array_index(results, struct result_summary, i);
		g_autoptr(GPtrArray) cells =
			test->failures && g_hash_table_add(judged, (char *)test->key) ?
				cells_with_failed_try(gate, test) :
				NULL;

		if (cells && cells->len)
			judge_by_rate(gate, test, cells);
	}
}

static void bisect_change(struct gate *gate, const struct change *change)
{
	const struct result_summary *result = change->symptom.result;
	g_autoptr(GPtrArray) by_rate =
		change->symptom.loss ? strings__new(NULL) : cells_with_failed_try(gate, result);
	g_autoptr(GPtrArray) cells = strings__new(NULL);
	struct regression regression;
	struct symptom symptom;
	const char *cell;

	for_each_string(name, strings__strv(change->cells))
		strings__add(cells, g_strv_contains(strings__strv(by_rate), name) ? NULL : name);
	if (!cells->len)
		return;
	cell = quickest(gate->plan, cells);
	symptom = symptom_in_cell(gate, change, cell);
	regression = find_first_bad(
		&(struct bisection){ .gate = gate, .symptom = &symptom, .cell = cell },
		gate->series->tip);
	regression.cells = g_steal_pointer(&cells);
	regression.only = change->only;
	add_regression(gate, regression);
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
	for_each_result(result, cell_summary)
	{
		struct symptom symptom = { .seen = cell_summary, .result = result, .loss = false };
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
		add_regression(gate, regression);
	}
}

static enum presence fails_over_base(void *context, const struct commit *commit)
{
	struct gate *gate = context;
	const char *cell = gate->plain_cell->name;
	const struct cell_summary *build = summary_of(gate, commit, cell, DEPTH_BUILD);

	if (build && build->build == STATUS_PASS)
		build = summary_of(gate, commit, cell, DEPTH_OVER_BASE);
	else
		build = NULL;
	if (build && build->build == STATUS_FAIL)
		return PRESENCE_YES;
	return build && build->build == STATUS_PASS ? PRESENCE_NO : PRESENCE_UNKNOWN;
}

/* Developers and linux-next build over an old output, where a stale file or rule can stop make. */
static void check_plain_make(struct gate *gate)
{
	const struct series *series = gate->series;
	const struct cell *cell = gate->plain_cell;
	struct regression regression = { .cell = cell, .over_base = true };
	const struct cell_summary *failed;

	if (!cell || !gate->coverage || cell->is_build_test || image__has(cell->image, "host") ||
	    summary__cell(gate->base, cell->name)->build != STATUS_PASS ||
	    fails_over_base(gate, series->tip) != PRESENCE_YES ||
	    fails_over_base(gate, series->base) != PRESENCE_NO)
		return;
	regression.suspects = bisect(series, series->tip, fails_over_base, gate);
	regression.seen = regression.suspects->pdata[regression.suspects->len - 1];
	regression.doubt = doubt_of_suspects(&regression);
	regression.cells = strings__new(STRV(cell->name));
	failed = summary_of(gate, regression.seen, cell->name, DEPTH_OVER_BASE);
	for_each_result(result, failed)
	{
		if (!regression.result && result->status == STATUS_FAIL)
			regression.result = result;
	}
	regression.text =
		regression.result ?
			symptom__describe(
				&(struct symptom){ .seen = failed, .result = regression.result },
				failed) :
			g_strdup("the build fails");
	add_regression(gate, regression);
}

/*
 * Choose the cell on which to build every commit: the plainest one, on an image where the base
 * builds.
 */
static const struct cell *choose_plain_cell(const struct gate *gate)
{
	const struct cell *best = NULL;
	int best_score = -1;

	for_each(const struct cell, cell, gate->plan->cells) {
		int score = 8 * (summary__cell(gate->base, cell->name)->build == STATUS_PASS) +
			    4 * !cell->lto + 2 * !strcmp(cell->variant, DEFAULT_VARIANT) +
			    image__is_native(cell->image);

		if (!cell->build_cell && !cell->packaged && !cell->skip && !cell->image->problem &&
		    score > best_score) {
			best = cell;
			best_score = score;
		}
	}
	return best;
}

static void note_errors(struct gate *gate)
{
	for_each(const struct change, change, gate->comparison->changes) {
		g_autofree char *cells = strings__join(change->cells, " ");

		if (change->kind == CHANGE_ERROR)
			add_error(gate, gate->series->tip, cells, change->text);
	}
	for (unsigned int i = 0; i < gate->base->cell_list->len; i++) {
		const struct cell_summary *cell_summary = summary__cell_at(gate->base, i);

		for_each_result(result, cell_summary)
		{
			if (result->status == STATUS_ERROR)
				add_error(gate, gate->series->base, cell_summary->cell,
					  result->reason);
		}
	}
	if (gate->problem)
		add_error(gate, gate->series->tip, "every cell", gate->problem);
	if (!gate->plain_cell)
		add_error(gate, gate->series->tip, "every cell", "nothing could be built");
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

void gate__judge(struct gate *gate)
{
	const GPtrArray *commits = gate->series->commits;

	gate->regressions = g_ptr_array_new_with_free_func(regression__free);
	gate->errors = strings__new(NULL);
	gate->flaky = strings__new(NULL);
	gate->runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	gate->summaries = g_ptr_array_new_with_free_func(summary__free);
	gate->plain_cell = choose_plain_cell(gate);
	note_errors(gate);
	for_each(const struct commit, commit, commits) {
		if (gate->plain_cell && !commit->outside)
			summary_of(gate, commit, gate->plain_cell->name, DEPTH_BUILD);
	}
	if (gate->plain_cell)
		judge_failed_tries(gate);
	for_each(const struct change, change, gate->comparison->changes) {
		if (gate->plain_cell && change_kind__regresses(change->kind))
			bisect_change(gate, change);
	}
	for_each(const struct commit, commit, commits) {
		const struct cell_summary *cell_summary =
			gate->plain_cell && !commit->outside && commit != gate->series->tip ?
				summary_of(gate, commit, gate->plain_cell->name, DEPTH_BUILD) :
				NULL;

		if (cell_summary)
			bisect_build(gate, commit, cell_summary);
	}
	check_plain_make(gate);
	for_each(const struct regression, regression, gate->regressions)
		gate->proven += !regression->unproven;
	if (!gate->proven && is_untried(gate))
		add_error(
			gate, gate->series->tip, "every cell",
			"a failure that the base has too stops the build, so nothing was linked or tested");
	gate->status = gate->regressions->len || gate->errors->len > 0 ? STATUS_ERROR : STATUS_PASS;
	gate->status = gate->proven ? STATUS_FAIL : gate->status;
}
