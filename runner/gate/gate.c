#include "gate/gate.h"

#include "gate/bisect.h"
#include "util/text.h"

#define DOUBT_MACHINE "the machine had an error on the way"
#define DOUBT_HIDDEN "another failure hides it in the commits before"
#define DOUBT_FLAKY "it did not happen again on a second try, so it may be flaky"
#define DOUBT_BASE "the base passed only in an earlier run, and has it too today"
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
					     const char *cell, enum depth depth)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) tests = tests_in_question(gate, cell);
	struct summary *summary = gate_run__cell(gate->gate_run, commit, cell, depth,
						 tests ? strings__strv(tests) : NULL, &error);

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

/* Each commit is built once on a cell. NULL if it could not be. */
static const struct cell_summary *summary_of(struct gate *gate, const struct commit *commit,
					     const char *cell, enum depth depth)
{
	g_autofree char *key = g_strdup_printf("%u %d %s", commit->index, depth, cell);
	const struct cell_summary *cell_summary;

	if (depth <= DEPTH_TESTS && (commit == gate->series->tip || commit == gate->series->base))
		return summary__cell(commit->outside ? gate->base : gate->comparison->run, cell);
	if (g_hash_table_contains(gate->runs, key))
		return g_hash_table_lookup(gate->runs, key);
	cell_summary = run_commit(gate, commit, cell, depth);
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

struct bisection {
	struct gate *gate;
	struct symptom *symptom;
	const char *cell;
	enum depth again;
};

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

static struct regression blame_no_commit(const struct gate *gate, const struct change *change,
					 const char *cell)
{
	GPtrArray *suspects = g_ptr_array_new();

	for_each(struct commit, commit, gate->series->commits) {
		if (!commit->outside)
			g_ptr_array_add(suspects, commit);
	}
	return (struct regression){
		.text = g_strdup(change->text),
		.cell = plan__cell(gate->plan, cell),
		.result = change->symptom.result,
		.seen = gate->series->tip,
		.suspects = suspects,
		.doubt = "a flaky test's rate of failure is not bisected",
	};
}

static void bisect_change(struct gate *gate, const struct change *change)
{
	const char *cell = quickest(gate->plan, change->cells);
	struct symptom symptom = symptom_in_cell(gate, change, cell);
	struct regression regression =
		change->kind == CHANGE_RATE ?
			blame_no_commit(gate, change, cell) :
			find_first_bad(&(struct bisection){ .gate = gate,
							    .symptom = &symptom,
							    .cell = cell },
				       gate->series->tip);

	regression.cells = strings__new(strings__strv(change->cells));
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

void gate__judge(struct gate *gate)
{
	const GPtrArray *commits = gate->series->commits;

	gate->regressions = g_ptr_array_new_with_free_func(regression__free);
	gate->errors = strings__new(NULL);
	gate->runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	gate->summaries = g_ptr_array_new_with_free_func(summary__free);
	gate->plain_cell = choose_plain_cell(gate);
	note_errors(gate);
	for_each(const struct commit, commit, commits) {
		if (gate->plain_cell && !commit->outside)
			summary_of(gate, commit, gate->plain_cell->name, DEPTH_BUILD);
	}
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
	if (gate->hidden && !gate->proven) {
		g_autofree char *text = g_strconcat(
			"a failure that the base has too stops the build before it compiles ",
			gate->hidden, NULL);

		add_error(gate, gate->series->tip, "every cell", text);
	}
	gate->status = gate->regressions->len || gate->errors->len > 0 ? STATUS_ERROR : STATUS_PASS;
	gate->status = gate->proven ? STATUS_FAIL : gate->status;
}
