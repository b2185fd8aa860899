#include "gate/regression.h"

void regression__free(void *data)
{
	struct regression *regression = data;

	g_ptr_array_unref(regression->cells);
	g_ptr_array_unref(regression->suspects);
	g_free(regression->text);
	g_free(regression);
}

void gate__announce_bisection(const struct gate *gate, const char *what)
{
	if (gate->series->length > 1)
		stage__say(&gate->gate_run->stage, "bisecting %u commits for: %s",
			   gate->series->length, what);
}

void gate__add_error(struct gate *gate, const struct commit *commit, const char *cell,
		     const char *text)
{
	g_autofree char *cite = commit__cite(commit);
	g_autofree char *line =
		g_strdup_printf("%s%s%s: %s", cite, cell ? " on " : "", cell ?: "", text);

	strings__add_once(gate->errors, line);
}

void gate__add_regression(struct gate *gate, struct regression regression)
{
	struct regression *copy = g_memdup2(&regression, sizeof(regression));
	g_autofree char *cite = commit__cite(regression.seen);

	for_each(const struct regression, other, gate->regressions) {
		if (other->seen == regression.seen &&
		    strings__has(other->cells, regression.cell->name) &&
		    (!strcmp(other->text, regression.text) ||
		     (other->result && regression.result &&
		      !strcmp(other->result->group, regression.result->group)))) {
			regression__free(copy);
			return;
		}
	}
	g_ptr_array_add(gate->regressions, copy);
	stage__say(&gate->gate_run->stage, "%s %s: %s",
		   regression.doubt ? "no blame at" : "found in", cite, regression.text);
}

GPtrArray *gate__tests_in_question(const struct gate *gate, const char *cell)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);

	for_each(const struct change, change, gate->comparison->changes) {
		const struct result_summary *result = change->symptom.result;

		if (!change_kind__regresses(change->kind) || result->kind < RESULT_TEST_STEP ||
		    !strings__has(change->cells, cell))
			continue;
		if (result->kind < RESULT_TEST)
			return NULL;
		strings__add(names, result_summary__own_name(result));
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
		gate__add_regression(gate, regression);
	} else {
		gate__add_error(gate, commit, cell, error->message);
	}
	return NULL;
}

const struct cell_summary *gate__run(struct gate *gate, const struct commit *commit,
				     const char *cell, enum depth depth, const GPtrArray *tests,
				     unsigned int repeat)
{
	g_autofree char *names = tests && depth & DEPTH_TESTS ? strings__join(tests, "\n") : NULL;
	g_autofree char *built = g_strdup_printf("%u %d 0 %s\n", commit->index, DEPTH_BUILD, cell);
	g_autofree char *key =
		g_strdup_printf("%u %d %u %s\n%s", commit->index, depth, repeat, cell, names ?: "");
	const struct cell_summary *cell_summary;

	if (g_hash_table_contains(gate->runs, key))
		return g_hash_table_lookup(gate->runs, key);
	cell_summary = run_commit(gate, commit, cell, depth, tests, repeat);
	g_hash_table_insert(gate->runs, g_steal_pointer(&key), (void *)cell_summary);
	if (!cell_summary)
		return NULL;
	if (depth & DEPTH_TESTS && !g_hash_table_contains(gate->runs, built))
		g_hash_table_insert(gate->runs, g_steal_pointer(&built), (void *)cell_summary);
	for_each_result(result, cell_summary) {
		if (result->status == STATUS_ERROR ||
		    (result->kind == RESULT_BUILD_STEP && result->status == STATUS_SKIP))
			gate__add_error(gate, commit, cell, result->reason);
	}
	return cell_summary;
}

const struct cell_summary *gate__summary_of(struct gate *gate, const struct commit *commit,
					    const char *cell, enum depth depth)
{
	g_autoptr(GPtrArray) tests = gate__tests_in_question(gate, cell);

	if (depth <= DEPTH_TESTS && (commit == gate->series->tip || commit == gate->series->base))
		return summary__cell(commit->outside ? gate->base : gate->comparison->run, cell);
	return gate__run(gate, commit, cell, depth, tests, 0);
}

const char *regression__doubt(const struct regression *regression)
{
	if (regression->suspects->len > 1)
		return DOUBT_HIDDEN;
	return regression->seen->outside ? DOUBT_OUTSIDE : NULL;
}

bool cell_summary__fails(const struct cell_summary *cell_summary, const struct result_summary *like)
{
	const struct result_summary *result = cell_summary__find(cell_summary, like->key);

	return result && result->status == STATUS_FAIL;
}

const char *gate__quickest_cell(const struct gate *gate, const GPtrArray *names)
{
	for_each_string(name, strings__strv(names)) {
		const struct cell *cell = plan__cell(gate->plan, name);

		if (!cell->lto && !cell->build_cell)
			return cell->name;
	}
	return plan__cell(gate->plan, names->pdata[0])->name;
}
