/*
 * Whether a commit makes a test fail more often. One try proves little, so the test is
 * repeated until chance is ruled out.
 */
#include "gate/regression.h"

#include "history/flaky.h"

/* Five failures against five passes is the least that rules out chance. */
static const unsigned int batches[] = { 5, 10, 20, 40 };

/* A test that fails three times in ten passes this often in a row once in 200 trials. */
#define PASSES_TO_CLEAR 15

/* One test, in one cell. */
struct trial {
	struct gate *gate;
	const char *cell;
	struct symptom symptom;
	struct tries base, tip; /* those that it took to tell the two apart */
};

/* Most tests need only their first batch, so those of a cell have it together. */
static const struct cell_summary *run_batch(const struct trial *trial, const struct commit *commit,
					    unsigned int batch)
{
	const char *name = result_summary__own_name(trial->symptom.result);
	g_autoptr(GPtrArray) all = batch ? NULL : gate__tests_in_question(trial->gate, trial->cell);
	g_autoptr(GPtrArray) own = strings__new(STRV(name));

	return gate__run(trial->gate, commit, trial->cell, DEPTH_TESTS | DEPTH_AGAIN,
			 all && strings__has(all, name) ? all : own, batches[batch]);
}

static unsigned int count_failures(const struct trial *trial, const struct cell_summary *run)
{
	const struct result_summary *result = cell_summary__find(run, trial->symptom.result->key);

	return result ? result->failures : 0;
}

/* A commit that lacks the test, or skips it, does not fail it. False if the batch cannot tell. */
static bool add_batch(const struct trial *trial, const struct commit *commit, unsigned int batch,
		      struct tries *tries)
{
	const struct cell_summary *run = run_batch(trial, commit, batch);

	if (!run || symptom__in(&trial->symptom, run) == PRESENCE_UNKNOWN)
		return false;
	tries->all += batches[batch];
	tries->failed += count_failures(trial, run);
	return true;
}

static bool add_batch_at_ends(struct trial *trial, unsigned int batch)
{
	const struct series *series = trial->gate->series;

	return add_batch(trial, series->tip, batch, &trial->tip) &&
	       add_batch(trial, series->base, batch, &trial->base);
}

/* @tries, as they would be after every batch at the same rate. */
static struct tries extrapolate(struct tries tries)
{
	struct tries whole = { 0 };

	for (unsigned int batch = 0; batch < G_N_ELEMENTS(batches); batch++)
		whole.all += batches[batch];
	whole.failed = tries.failed * whole.all / tries.all;
	return whole;
}

/* A test that is flaky on the base too gets no more tries if even all of them would not tell. */
static bool is_cleared(const struct trial *trial)
{
	if (trial->tip.all < PASSES_TO_CLEAR)
		return false;
	if (!trial->base.failed)
		return !trial->tip.failed;
	return !tries__fail_more(extrapolate(trial->tip), extrapolate(trial->base));
}

/* Does the tip fail more often than the base? It is unknown only if the machine had an error. */
static enum presence compare_ends(struct trial *trial)
{
	for (unsigned int batch = 0; batch < G_N_ELEMENTS(batches); batch++) {
		if (!add_batch_at_ends(trial, batch))
			return PRESENCE_UNKNOWN;
		if (tries__fail_more(trial->tip, trial->base))
			return PRESENCE_YES;
		if (is_cleared(trial))
			break;
	}
	return PRESENCE_NO;
}

/*
 * Does @commit fail more often than the base, or less often than the tip? Those have only just
 * enough tries to differ from each other, so they get more if it is like neither.
 */
static enum presence compare_commit(void *context, const struct commit *commit)
{
	struct trial *trial = context;
	struct tries tries = { 0 };

	if (commit == trial->gate->series->base)
		return PRESENCE_NO;
	for (unsigned int batch = 0; batch < G_N_ELEMENTS(batches); batch++) {
		if (!add_batch(trial, commit, batch, &tries) ||
		    (tries.all > trial->tip.all && !add_batch_at_ends(trial, batch)))
			break;
		if (tries__fail_more(tries, trial->base))
			return PRESENCE_YES;
		if (tries__fail_more(trial->tip, tries))
			return PRESENCE_NO;
	}
	return PRESENCE_UNKNOWN;
}

static void blame(struct trial *trial, struct regression *regression)
{
	const struct series *series = trial->gate->series;
	unsigned int errors = trial->gate->errors->len, batch = 0;

	regression->suspects = bisect(series, series->tip, compare_commit, trial);
	regression->seen = regression->suspects->pdata[regression->suspects->len - 1];
	while (!count_failures(trial, run_batch(trial, regression->seen, batch)))
		batch++; /* it was found bad, so some batch has a failure */
	regression->seen_in = run_batch(trial, regression->seen, batch);
	regression->text = symptom__describe(&trial->symptom, regression->seen_in);
	regression->doubt = regression__doubt(regression);
	if (regression->suspects->len > 1 && trial->gate->errors->len > errors)
		regression->doubt = DOUBT_MACHINE;
}

static enum presence fails_at(void *context, const struct commit *commit)
{
	const struct trial *trial = context;
	const struct cell_summary *run =
		gate__summary_of(trial->gate, commit, trial->cell, DEPTH_TESTS);

	if (!run || symptom__in(&trial->symptom, run) == PRESENCE_UNKNOWN)
		return PRESENCE_UNKNOWN;
	return cell_summary__fails(run, trial->symptom.result) ? PRESENCE_YES : PRESENCE_NO;
}

/* The first batch of this test alone, unless that cannot tell. */
static const struct cell_summary *repeat_alone(const struct trial *trial,
					       const struct commit *commit)
{
	g_autoptr(GPtrArray) own =
		strings__new(STRV(result_summary__own_name(trial->symptom.result)));
	const struct cell_summary *run = gate__run(trial->gate, commit, trial->cell,
						   DEPTH_TESTS | DEPTH_AGAIN, own, batches[0]);

	return run && symptom__in(&trial->symptom, run) != PRESENCE_UNKNOWN ? run : NULL;
}

/*
 * Most broken tests fail every time. So one run of each commit finds a suspect, and only that and
 * its parents are repeated. Returns false unless this rules out chance.
 */
static bool blame_quickly(struct trial *trial, struct regression *regression)
{
	const struct series *series = trial->gate->series;
	g_autoptr(GPtrArray) suspects = bisect(series, series->tip, fails_at, trial);
	const struct commit *suspect = suspects->pdata[0];
	const struct cell_summary *bad =
		suspects->len == 1 && !suspect->outside ? repeat_alone(trial, suspect) : NULL;

	if (!bad || count_failures(trial, bad) < batches[0])
		return false;
	for_each(const struct commit, parent, suspect->parents) {
		const struct cell_summary *good = repeat_alone(trial, parent);

		if (!good || count_failures(trial, good))
			return false;
	}
	regression->suspects = g_steal_pointer(&suspects);
	regression->seen = suspect;
	regression->seen_in = bad;
	regression->text = symptom__describe(&trial->symptom, bad);
	return true;
}

/* A test that has failed all its tries is never Ok, though repeats may clear the series. */
static void leave_unproven(const struct trial *trial, enum presence worse,
			   struct regression *regression)
{
	regression->seen = trial->gate->series->tip;
	regression->suspects = g_ptr_array_new();
	g_ptr_array_add(regression->suspects, (void *)regression->seen);
	regression->text = symptom__describe(&trial->symptom, trial->symptom.seen);
	regression->seen_in = trial->symptom.seen;
	regression->unproven = true;
	if (worse == PRESENCE_UNKNOWN)
		regression->doubt = DOUBT_MACHINE;
	else
		regression->doubt = trial->base.failed ? DOUBT_BASE : DOUBT_CHANCE;
}

GPtrArray *rate__find_cells(const struct gate *gate, const struct result_summary *test)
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
		if (cell_summary__fails(summary__cell(gate->comparison->run, cell), test))
			strings__add(failed, cell);
	}
	return gate__quickest_cell(gate, failed->len ? failed : cells);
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
	struct trial trial = {
		.gate = gate,
		.cell = cell,
		.symptom = { .seen = tip, .result = cell_summary__find(tip, test->key) },
	};
	struct regression regression = {
		.cell = plan__cell(gate->plan, cell),
		.result = trial.symptom.result,
		.only = common_factor_of(gate, test),
	};
	enum presence worse;

	if (!regression.result->passes)
		gate__announce_bisection(gate, test->name);
	if (!regression.result->passes && blame_quickly(&trial, &regression)) {
		regression.cells = g_ptr_array_ref(cells);
		gate__add_regression(gate, regression);
		return;
	}
	worse = compare_ends(&trial);
	if (worse == PRESENCE_YES && regression.result->passes)
		gate__announce_bisection(gate, test->name);
	if (worse == PRESENCE_NO && regression.result->status != STATUS_FAIL) {
		strings__printf(gate->flaky,
				"%s: it then failed %u of %u tries, and at the base %u of %u",
				test->name, trial.tip.failed, trial.tip.all, trial.base.failed,
				trial.base.all);
		return;
	}
	if (worse == PRESENCE_YES)
		blame(&trial, &regression);
	else
		leave_unproven(&trial, worse, &regression);
	regression.cells = g_ptr_array_ref(cells);
	gate__add_regression(gate, regression);
}

void rate__judge(struct gate *gate)
{
	g_autoptr(GHashTable) judged = g_hash_table_new(g_str_hash, g_str_equal);
	const GArray *results = gate->comparison->run->results;

	for (unsigned int i = 0; i < results->len; i++) {
		const struct result_summary *test =
			&g_array_index(results, struct result_summary, i);
		g_autoptr(GPtrArray) cells =
			test->failures && g_hash_table_add(judged, (char *)test->key) ?
				rate__find_cells(gate, test) :
				NULL;

		if (cells && cells->len)
			judge_by_rate(gate, test, cells);
	}
}
