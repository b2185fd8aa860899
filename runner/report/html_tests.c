/* Each test across all cells: the list of them, and a panel for each. */
#include "report/html.h"

#define NAMES_SHOWN 40 /* of the cells with one result */
#define UNBUILT_SHOWN 12 /* each test's panel has the same ones */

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
	tally__count(&row->tally, place.result->status,
		     cell__expects(place.cell->cell, place.result));
	row->tally.flaky += place.result->flaky;
	if (place.result->seconds > row->slowest.result->seconds)
		row->slowest = place;
}

void run_page__find_tests(struct run_page *page)
{
	page->tests = g_ptr_array_new_with_free_func(test_row__free);
	page->test_by_name = string_table__new(NULL);
	for_each(const struct cell_verdict, cell, page->report->verdict->cells) {
		for (unsigned int i = 0; cell->test && i < cell->test->results->len; i++)
			add_place(page, (struct test_place){ cell, cell->test->results->pdata[i] });
	}
}

enum group {
	GROUP_FAILED,
	GROUP_FLAKY,
	GROUP_EXPECTED,
	GROUP_NOWHERE,
	GROUP_PARTLY,
	GROUP_PASSED,
};

static enum group group_of(const struct test_row *row)
{
	const struct tally *tally = &row->tally;

	if (tally->count[STATUS_FAIL] || tally->count[STATUS_ERROR])
		return GROUP_FAILED;
	if (tally->flaky)
		return GROUP_FLAKY;
	if (tally->expected)
		return GROUP_EXPECTED;
	if (!tally->count[STATUS_PASS])
		return GROUP_NOWHERE;
	return tally->count[STATUS_SKIP] ? GROUP_PARTLY : GROUP_PASSED;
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
		g_autofree char *counts = tally__describe(&row->tally);

		if (group_of(row) != group)
			continue;
		markup(page->out, "<li><a href=\"#t%u\">%s</a><small>%s", row->index,
		       row->first->name, counts);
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
	print_group(page, GROUP_FAILED, "Failed somewhere");
	print_group(page, GROUP_FLAKY, "Failed a try, and then passed");
	print_group(page, GROUP_EXPECTED, "Failed only as expected");
	print_group(page, GROUP_NOWHERE, "Ran nowhere");
	print_group(page, GROUP_PARTLY, "Skipped in some cells, and passed in others");
	print_group(page, GROUP_PASSED, "Passed in every cell that has them");
}

/* A pass is a pass, whatever a check has to say of it, unless it took several tries. */
static char *describe_place(const struct test_place *place)
{
	const struct result *result = place->result;
	const struct expectation *expected = cell__expects(place->cell->cell, result);

	if (expected)
		return g_strconcat("expected, because ", expected->reason, NULL);
	if (result->status == STATUS_PASS && result->failures)
		return g_strdup_printf("it failed %u of %u tries", result->failures, result->tries);
	return g_strdup(result->status == STATUS_PASS || !result->reason ? "" : result->reason);
}

static void print_badge(const struct test_place *place, FILE *out)
{
	const struct result *result = place->result;

	if (cell__expects(place->cell->cell, result))
		page__badge(STATUS_SKIP, "xfail", out);
	else if (result->status == STATUS_PASS && result->failures)
		page__badge(STATUS_ERROR, "flaky", out);
	else
		page__badge(result->status, status__label(result->status), out);
}

/* Print the cells from @first on that have its result, and mark them as @done. */
static void print_places(const struct run_page *page, const struct test_row *row,
			 unsigned int first, bool *done)
{
	const struct test_place *model = &g_array_index(row->places, struct test_place, first);
	const struct result *result = model->result;
	g_autofree char *text = describe_place(model);
	g_autofree char *key =
		g_strconcat(result_kind__name(result->kind), " ", result->name, NULL);
	unsigned int count = 0;

	fputs("<li>", page->out);
	print_badge(model, page->out);
	markup(page->out, " %s<small>in", text);
	for (unsigned int i = first; i < row->places->len; i++) {
		const struct test_place *place = &g_array_index(row->places, struct test_place, i);
		g_autofree char *own = describe_place(place);

		if (place->result->status != result->status || strcmp(own, text) != 0)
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

/* A test has no result in a cell that did not build, though it may be broken there too. */
static void print_unbuilt(const struct run_page *page)
{
	unsigned int count = 0;

	for_each(const struct cell_verdict, cell, page->report->verdict->cells) {
		if (!cell->cell->test || cell->built || cell->build_status == STATUS_SKIP ||
		    cell->under_way || count++ >= UNBUILT_SHOWN)
			continue;
		if (count == 1) {
			fputs("<li>", page->out);
			page__badge(STATUS_SKIP, "not run", page->out);
			fputs(" perf did not build<small>in", page->out);
		}
		fputs(count > 1 ? ", " : " ", page->out);
		run_page__link(page, cell->cell->name, NULL);
		markup(page->out, "%s</a>", cell->cell->name);
	}
	if (count > UNBUILT_SHOWN)
		fprintf(page->out, " and %u more", count - UNBUILT_SHOWN);
	fputs(count ? "</small></li>\n" : "", page->out);
}

static void print_panel(const struct run_page *page, const struct test_row *row)
{
	g_autofree bool *done = g_new0(bool, row->places->len);
	g_autofree char *counts = tally__describe(&row->tally);

	page__begin_panel(page->report->run, 't', row->index, "tests", "All tests", page->out);
	markup(page->out, "<h2>%s</h2><p class=\"dim\">", row->first->name);
	if (*row->first->suite && strcmp(row->first->suite, row->first->name) != 0)
		markup(page->out, "Of the suite %s. ", row->first->suite);
	fprintf(page->out, "%s</p><ul>\n", counts);
	for (int status = STATUS_FAIL; status >= 0; status--) {
		for (unsigned int i = 0; i < row->places->len; i++) {
			if (!done[i] &&
			    (int)g_array_index(row->places, struct test_place, i).result->status ==
				    status)
				print_places(page, row, i, done);
		}
	}
	print_unbuilt(page);
	fputs("</ul></section>\n", page->out);
}

void run_page__test_panels(const struct run_page *page)
{
	for_each(const struct test_row, row, page->tests)
		print_panel(page, row);
}
