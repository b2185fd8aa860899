/* Each test across all cells: the list of them, and a panel for each. */
#include "report/html.h"

#define NAMES_SHOWN 40 /* of the cells with one result */

static void test_row__free(void *row)
{
	g_array_unref(((struct test_row *)row)->places);
	g_free(row);
}

static void add_place(struct run_page *page, struct test_place place)
{
	struct test_row *row = (struct test_row *)run_page__test(page, place.result);

	if (!row) {
		row = g_new(struct test_row, 1);
		*row = (struct test_row){
			.index = page->tests->len,
			.first = place.result,
			.places = g_array_new(false, false, sizeof(place)),
			.slowest = place,
		};
		g_ptr_array_add(page->tests, row);
		g_hash_table_insert(page->test_by_name, result__page_name(place.result), row);
	}
	g_array_append_val(row->places, place);
	row->count[place.result->status]++;
	if (place.result->seconds > row->slowest.result->seconds)
		row->slowest = place;
}

void run_page__find_tests(struct run_page *page)
{
	page->tests = g_ptr_array_new_with_free_func(test_row__free);
	page->test_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for_each(const struct cell_verdict, cell, page->report->verdict->cells) {
		for (unsigned int i = 0; cell->test && i < cell->test->results->len; i++)
			add_place(page, (struct test_place){ cell, cell->test->results->pdata[i] });
	}
}

enum group {
	GROUP_FAILED,
	GROUP_NOWHERE,
	GROUP_PARTLY,
	GROUP_PASSED,
};

static enum group group_of(const struct test_row *row)
{
	if (row->count[STATUS_FAIL] || row->count[STATUS_ERROR])
		return GROUP_FAILED;
	return !row->count[STATUS_PASS] ? GROUP_NOWHERE :
	       row->count[STATUS_SKIP]	? GROUP_PARTLY :
					  GROUP_PASSED;
}

static void print_counts(const struct test_row *row, FILE *out)
{
	const char *separator = "";

	for (int status = STATUS_FAIL; status >= 0; status--) {
		if (row->count[status]) {
			fprintf(out, "%s%u %s", separator, row->count[status],
				status__name(status));
			separator = ", ";
		}
	}
}

static void print_group(const struct run_page *page, enum group group, const char *heading)
{
	unsigned int count = 0;

	for_each(const struct test_row, row, page->tests)
		count += group_of(row) == group;
	if (!count)
		return;
	fprintf(page->out, "<details><summary>%s: %u</summary><ul>\n", heading, count);
	for_each(const struct test_row, row, page->tests) {
		if (group_of(row) != group)
			continue;
		markup(page->out, "<li><a href=\"#t%u\">%s</a><small>", row->index,
		       row->first->name);
		print_counts(row, page->out);
		if (group == GROUP_NOWHERE && row->first->reason)
			markup(page->out, ": %s", row->first->reason);
		fputs("</small></li>\n", page->out);
	}
	fputs("</ul></details>\n", page->out);
}

void run_page__test_list(const struct run_page *page)
{
	fputs("<h2 id=\"tests\">Tests and checks, across cells</h2>\n", page->out);
	if (!page->tests->len)
		fputs("<p>This run has none.</p>\n", page->out);
	print_group(page, GROUP_FAILED, "Failed somewhere, perhaps as expected");
	print_group(page, GROUP_NOWHERE, "Ran nowhere");
	print_group(page, GROUP_PARTLY, "Skipped in some cells, and passed in others");
	print_group(page, GROUP_PASSED, "Passed in every cell that has them");
}

/* A pass is a pass, whatever a check has to say of it. */
static bool same_result(const struct result *a, const struct result *b)
{
	return a->status == b->status &&
	       (a->status == STATUS_PASS || !g_strcmp0(a->reason, b->reason));
}

/* Print the cells from @first on that have its result, and mark them as @done. */
static void print_places(const struct run_page *page, const struct test_row *row,
			 unsigned int first, bool *done)
{
	const struct result *result = g_array_index(row->places, struct test_place, first).result;
	g_autofree char *key =
		g_strconcat(result_kind__name(result->kind), " ", result->name, NULL);
	unsigned int count = 0;

	fputs("<li>", page->out);
	page__badge(result->status, status__label(result->status), page->out);
	markup(page->out, " %s<small>in",
	       result->status == STATUS_PASS ? "" :
	       result->reason		     ?:
					       "");
	for (unsigned int i = first; i < row->places->len; i++) {
		const struct test_place *place = &g_array_index(row->places, struct test_place, i);

		if (!same_result(place->result, result))
			continue;
		done[i] = true;
		if (count++ >= NAMES_SHOWN)
			continue;
		fputs(count > 1 ? ", " : " ", page->out);
		run_page__link(page, place->cell->cell->name, key);
		markup(page->out, "%s</a>", place->cell->cell->name);
		if (result__ran(place->result))
			fprintf(page->out, " (%.1f s)", place->result->seconds);
	}
	if (count > NAMES_SHOWN)
		fprintf(page->out, " and %u more", count - NAMES_SHOWN);
	fputs("</small></li>\n", page->out);
}

static void print_panel(const struct run_page *page, const struct test_row *row)
{
	g_autofree bool *done = g_new0(bool, row->places->len);

	markup(page->out,
	       "<section class=\"panel\" id=\"t%u\"><nav><a href=\"#tests\">← All tests</a></nav><h2>%s</h2><p class=\"dim\">",
	       row->index, row->first->name);
	if (*row->first->suite && strcmp(row->first->suite, row->first->name) != 0)
		markup(page->out, "Of the suite %s. ", row->first->suite);
	print_counts(row, page->out);
	fputs("</p><ul>\n", page->out);
	for (int status = STATUS_FAIL; status >= 0; status--) {
		for (unsigned int i = 0; i < row->places->len; i++) {
			if (!done[i] &&
			    (int)g_array_index(row->places, struct test_place, i).result->status ==
				    status)
				print_places(page, row, i, done);
		}
	}
	fputs("</ul></section>\n", page->out);
}

void run_page__test_panels(const struct run_page *page)
{
	for_each(const struct test_row, row, page->tests)
		print_panel(page, row);
}
