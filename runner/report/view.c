#include "report/view.h"

#include "history/commits.h"

static void item__free(void *data)
{
	struct item *item = data;

	g_free(item->text);
	g_free(item->lead);
	g_ptr_array_unref(item->cells);
	g_ptr_array_unref(item->remarks);
	g_clear_pointer(&item->commits, g_ptr_array_unref);
	g_free(item->command);
	g_free(item);
}

static void section__free(void *section)
{
	g_ptr_array_unref(((struct section *)section)->items);
	g_free(section);
}

GPtrArray *sections__new(void)
{
	return g_ptr_array_new_with_free_func(section__free);
}

struct section *sections__add(GPtrArray *sections, const char *name, const char *heading,
			      enum weight weight)
{
	struct section section = { name, heading, weight,
				   g_ptr_array_new_with_free_func(item__free) };

	return array__add_copy(sections, section);
}

struct item *section__add(struct section *section, char *text)
{
	struct item item = {
		.text = text,
		.lead = g_strdup("in"),
		.cells = strings__new(NULL),
		.remarks = strings__new(NULL),
	};

	return array__add_copy(section->items, item);
}

static void add_remarks(GPtrArray *lines, const struct change *change)
{
	g_autofree char *inputs = inputs__describe(change->inputs);
	g_autofree char *good = change->good ? summary__source(change->good) : NULL;

	strings__add(lines, change->only);
	if (change->details)
		strings__extend(lines, strings__strv(change->details));
	if (change->skipped)
		strings__printf(lines, "a Skip became a FAIL: it was skipped in run %s",
				change->skipped->id);
	if (change->was)
		strings__printf(lines, "against run %s, %s", change->was->id, inputs);
	strings__add(lines, change->why_new);
	strings__add(lines, change->is_past ? "it was not flaky in this run" : NULL);
	if (change->since && good)
		strings__printf(lines, "since run %s; last good: %s, in run %s", change->since->id,
				good, change->good->id);
	else if (change->since && !change->skipped)
		strings__printf(lines, "since run %s; no earlier run shows it good",
				change->since->id);
}

/* The "dm check" that finds which commit between two runs has made @change, or NULL. */
static char *check_command(const struct change *change, const struct summary *good,
			   const struct summary *bad, const struct plan *plan)
{
	const struct result_summary *result = change->symptom.result;
	const struct cell *cell = plan__cell(plan, change->cells->pdata[0]);
	g_autofree char *program = plan__command(plan);
	g_autofree char *axes = NULL;

	if (cell->packaged || !result || !is_commit(good->head) || !is_commit(bad->head) ||
	    !strcmp(good->head, bad->head))
		return NULL;
	axes = cell__axes(cell, plan, result->kind >= RESULT_TEST_STEP,
			  result->kind >= RESULT_TEST ? result_summary__own_name(result) : NULL);
	return g_strdup_printf("%s check %.12s..%.12s%s%s %s%s", program, good->head, bad->head,
			       plan->matrix_option ?: "", plan->folders ?: "",
			       result->kind < RESULT_TEST_STEP ? "--no-tests " : "", axes);
}

static enum weight weight_of(enum change_kind kind)
{
	if (change_kind__regresses(kind))
		return WEIGHT_REGRESSION;
	if (kind == CHANGE_OLD)
		return WEIGHT_OLD_FAILURE;
	return kind < CHANGE_OLD ? WEIGHT_NEWS : WEIGHT_REMARK;
}

/* Changes that began between the same two runs share a list of commits, which the first has. */
GPtrArray *view__changes(const struct comparison *comparison, const struct plan *plan)
{
	const struct summary *listed_good = NULL, *listed_bad = NULL;
	GPtrArray *sections = sections__new();
	struct section *section = NULL;

	if (!comparison->against->len)
		return sections;
	for_each(const struct change, change, comparison->changes) {
		const struct summary *good = change->good ?: change->was;
		const struct summary *bad = change->since ?: comparison->run;
		const char *name = change_kind__name(change->kind);
		struct item *item;

		if (!section || section->name != name)
			section = sections__add(sections, name, change_kind__heading(change->kind),
						weight_of(change->kind));
		item = section__add(section, g_strdup(change->text));
		item->key = symptom__fault_key(&change->symptom);
		strings__extend(item->cells, strings__strv(change->cells));
		add_remarks(item->remarks, change);
		if (!good || plan->base || section->weight > WEIGHT_OLD_FAILURE)
			continue;
		item->command = check_command(change, good, bad, plan);
		item->purpose = "to find the commit, in the source's git tree";
		if (good != listed_good || bad != listed_bad)
			item->commits = commits__between(good, bad);
		listed_good = good;
		listed_bad = bad;
	}
	return sections;
}

GPtrArray *view__inputs(const struct comparison *comparison)
{
	GPtrArray *sections = sections__new();
	struct section *section = sections__add(sections, NULL, "What differed", WEIGHT_REMARK);

	for_each(const struct input_difference, difference, comparison->inputs.differences)
		section__add(section, g_strdup(difference->text));
	return sections;
}

GPtrArray *view__failures(const GPtrArray *findings, const struct run *run)
{
	g_autoptr(GHashTable) items = string_table__new(NULL);
	GPtrArray *sections = sections__new();
	struct section *section = sections__add(sections, NULL, "What went wrong", WEIGHT_FAILURE);

	for_each(const struct finding, finding, findings) {
		g_autofree char *lead = finding__lead(finding);
		char *key = g_strconcat(lead, finding->fault->key, NULL);
		struct item *item = g_hash_table_lookup(items, key);

		if (!item) {
			item = section__add(section, g_strdup(finding->fault->text));
			text__set(&item->lead, g_steal_pointer(&lead));
			item->key = finding->fault->key;
			item->command = fault__rerun(finding->fault, finding->first, run);
			item->purpose = "rerun";
		}
		g_hash_table_insert(items, key, item);
		strings__extend(item->cells, strings__strv(finding->cells));
	}
	return sections;
}
