#include "report/ran_anywhere.h"

/* The tests of one binary have the same ids in every place. */
struct answers {
	GTree *by_id; /* the best result so far */
	GHashTable *as_root; /* the ids that a kernel cell has skipped */
};

static int compare_ids(const void *a, const void *b)
{
	return strverscmp(a, b);
}

/*
 * Returns how many tests ran in @cell and nowhere before it. Of several skips, that of the first
 * kernel cell is kept, since a container is refused even what is there.
 */
static unsigned int add_cell(struct answers *answers, const struct cell_verdict *cell)
{
	unsigned int ran = 0;

	for_each(const struct result, test, cell->test->results) {
		const struct result *known = g_tree_lookup(answers->by_id, test->id);

		if (test->kind != RESULT_TEST || (known && result__ran(known)))
			continue;
		ran += result__ran(test);
		if (result__ran(test) || !g_hash_table_contains(answers->as_root, test->id))
			g_tree_insert(answers->by_id, test->id, (void *)test);
		if (cell->cell->kernel && test->status == STATUS_SKIP)
			g_hash_table_add(answers->as_root, test->id);
	}
	return ran;
}

struct ran_anywhere *ran_anywhere__new(const struct image_verdict *image,
				       const struct cell_verdict *build)
{
	g_autoptr(GTree) by_id = NULL;
	g_autoptr(GHashTable) as_root = NULL;
	g_autoptr(GPtrArray) places = NULL;
	struct ran_anywhere *all;

	if (build->cell->build_cell || build->cell->build->test_steps->len <= !!build->cell->test)
		return NULL;
	by_id = g_tree_new(compare_ids);
	as_root = g_hash_table_new(g_str_hash, g_str_equal);
	places = strings__new(NULL);
	for_each(const struct cell_verdict, cell, image->cells) {
		unsigned int ran;

		if (cell->cell->build != build->cell->build || !cell->test)
			continue;
		ran = add_cell(&(struct answers){ by_id, as_root }, cell);
		if (cell->cell->kernel)
			strings__printf(places, "%u%s under %s", ran, places->len ? " more" : "",
					cell->cell->kernel);
		else if (tally__total(&cell->tests))
			strings__printf(places, "%u in the container", ran);
	}
	if (!g_tree_nnodes(by_id))
		return NULL;
	all = g_new(struct ran_anywhere, 1);
	*all = (struct ran_anywhere){ .places = strings__join(places, ", "),
				      .nowhere = g_ptr_array_new() };
	for_each_listed(node, by_id) {
		if (result__ran(g_tree_node_value(node)))
			all->ran++;
		else
			g_ptr_array_add(all->nowhere, g_tree_node_value(node));
	}
	return all;
}

void ran_anywhere__free(struct ran_anywhere *answers)
{
	if (!answers)
		return;
	g_free(answers->places);
	g_ptr_array_unref(answers->nowhere);
	g_free(answers);
}

char *tests_left__describe(const struct run *run)
{
	const struct cell *cell = plan__cell(run->plan, run->plan->bootable ?: "");
	const struct record *record = cell && cell->test ? run->records[cell->test->index] : NULL;
	unsigned int ran = 0, all;

	if (!record)
		return NULL;
	all = record__count(record, RESULT_TEST);
	for_each(const struct result, test, record->results)
		ran += test->kind == RESULT_TEST && result__ran(test);
	return ran < all ? g_strdup_printf("%u of %u tests ran", ran, all) : NULL;
}
