/* The top of a run's page: its verdict, what is new, the grid, the timings and the notes. */
#include "report/html.h"

#include "history/find.h"
#include "report/findings.h"
#include "report/grid.h"
#include "report/notes.h"
#include "report/run_list.h"

#define ITEMS_SHOWN 200 /* of a list */
#define NAMES_SHOWN 12
#define SLOWEST_SHOWN 10
#define RUNS_SHOWN 14

static void print_item(const struct run_page *page, const struct item *item, enum weight weight)
{
	g_autofree char *commits = item->commits ? strings__join(item->commits, "\n") : NULL;
	FILE *out = page->out;

	fprintf(out, "<li>%s", age_marks[age_of(weight)]);
	markup(out, "<code>%s</code>", item->text);
	for (unsigned int i = 0; i < MIN(item->cells->len, NAMES_SHOWN); i++) {
		if (i)
			fputs(", ", out);
		else
			markup(out, "<small>%s ", item->lead);
		run_page__link(page, item->cells->pdata[i], item->key);
		markup(out, "%s</a>", (char *)item->cells->pdata[i]);
	}
	if (item->cells->len > NAMES_SHOWN)
		fprintf(out, " and %u more", item->cells->len - NAMES_SHOWN);
	fputs(item->cells->len ? "</small>" : "", out);
	for_each(const char, remark, item->remarks)
		markup(out, "<small>%s</small>", remark);
	if (weight == WEIGHT_REGRESSION)
		run_page__blame(page, item->cells->pdata[0], item->key, item->text);
	if (commits && *commits)
		markup(out,
		       "<details><summary>" COMMITS_HEADING "</summary><pre>%s</pre></details>",
		       commits);
	if (item->command) {
		markup(out, "<small>%s:</small>", item->purpose);
		page__command(item->command, out);
	}
	fputs("</li>\n", out);
}

/* Print the @sections with weights from @most to @least. dm's @subcommand prints them whole. */
static void print_sections(const struct run_page *page, const GPtrArray *sections, enum weight most,
			   enum weight least, const char *subcommand)
{
	g_autofree char *command = plan__dm_command(page->report->run->plan, STRV(subcommand));

	for_each(const struct section, section, sections) {
		const GPtrArray *items = section->items;
		bool folds = section->weight >= WEIGHT_REMARK;

		if (!items->len || section->weight < most || section->weight > least)
			continue;
		if (folds)
			markup(page->out, "<details%s><summary>%s</summary><ul>\n",
			       section->weight == WEIGHT_DETAIL ? "" : " open", section->heading);
		else
			markup(page->out, "<h3>%s</h3><ul class=\"%s\">\n", section->heading,
			       section->weight <= WEIGHT_FAILURE ? "bad" : "");
		for (unsigned int i = 0; i < MIN(items->len, ITEMS_SHOWN); i++)
			print_item(page, items->pdata[i], section->weight);
		if (items->len > ITEMS_SHOWN)
			markup(page->out, "<li>and %u more; see <code>%s</code></li>",
			       items->len - ITEMS_SHOWN, command);
		fputs(folds ? "</ul></details>\n" : "</ul>\n", page->out);
	}
}

/* A first run has no regressions to list, so its failures are listed. */
static void print_news(const struct run_page *page)
{
	const struct report *report = page->report;
	g_autofree char *headline = comparison__headline(report->comparison);
	g_autoptr(GPtrArray) inputs = view__inputs(report->comparison);
	g_autoptr(GPtrArray) failures = NULL;

	if (!report__has_history(report)) {
		failures = view__failures(report->findings, report->run);
		print_sections(page, failures, WEIGHT_REGRESSION, WEIGHT_DETAIL, "report");
		return;
	}
	markup(page->out, "<h2 id=\"regressions\">What is new</h2><p>%s</p>\n", headline);
	print_sections(page, page->changes, WEIGHT_REGRESSION, WEIGHT_NEWS, "diff");
	print_sections(page, inputs, WEIGHT_REGRESSION, WEIGHT_DETAIL, "diff");
}

static void print_grid_row(const struct run_page *page, const struct grid *grid,
			   const struct grid_row *row)
{
	markup(page->out, "<tr><th>%s %s</th>", row->first->image->name, row->name);
	for (unsigned int column = 0; column < grid__width(grid); column++) {
		const struct cell_verdict *cell = row->cells[column];
		g_autofree char *detail = cell ? grid__detail(cell) : NULL;

		markup(page->out, "<td data-column=\"%s\">", strings__strv(grid->columns)[column]);
		if (cell) {
			run_page__link(page, cell->cell->name, NULL);
			run_page__cell_badge(page, cell);
			markup(page->out, " <small>%s%s%.0f s</small></a>", detail,
			       *detail ? " · " : "", cell->seconds);
		}
		fputs("</td>", page->out);
	}
	fputs("</tr>\n", page->out);
}

/* Rows with a regression come first, and then those with another failure or an error. */
static enum weight weight_of_row(const struct run_page *page, const struct grid *grid,
				 const struct grid_row *row)
{
	enum weight weight = WEIGHT_DETAIL;

	for (unsigned int column = 0; column < grid__width(grid); column++) {
		const struct cell_verdict *cell = row->cells[column];

		if (cell && run_page__cell_age(page, cell) == AGE_NEW)
			return WEIGHT_REGRESSION;
		if (cell && cell->effect > STATUS_PASS)
			weight = WEIGHT_FAILURE;
	}
	return weight;
}

static void print_grid(const struct run_page *page)
{
	g_autoptr(grid_t) grid = grid__new(page->report->verdict);

	markup(page->out,
	       "<h2 id=\"cells\">Cells</h2><p class=\"dim\">Rows with trouble come first. Open a cell for its faults, tests and log. Counts are %s.</p>\n"
	       "<div class=\"wide\"><table class=\"stacks\"><thead><tr><th>Image and variant</th>",
	       grid->legend);
	for_each_string(name, strings__strv(grid->columns))
		markup(page->out, "<th>%s</th>", name);
	fputs("</tr></thead><tbody>\n", page->out);
	for (enum weight weight = 0; weight <= WEIGHT_DETAIL; weight++) {
		for_each(const struct grid_row, row, grid->rows) {
			if (weight_of_row(page, grid, row) == weight)
				print_grid_row(page, grid, row);
		}
	}
	fputs("</tbody></table></div>\n", page->out);
}

/* End a row whose heading has been printed. */
static void print_bar(double seconds, double longest, FILE *out)
{
	fprintf(out,
		"</th><td>%.1f s</td><td><div class=\"bar\" style=\"width:%.1f%%\"></div></td></tr>\n",
		seconds, 100 * seconds / MAX(longest, 0.1));
}

static GPtrArray *sorted(GPtrArray *items, GCompareFunc compare)
{
	GPtrArray *copy = g_ptr_array_new();

	g_ptr_array_extend(copy, items, NULL, NULL);
	g_ptr_array_sort(copy, compare);
	return copy;
}

static int slower_first(double a, double b)
{
	return (a < b) - (a > b);
}

static int compare_cells(const void *a, const void *b)
{
	return slower_first((*(struct cell_verdict *const *)a)->seconds,
			    (*(struct cell_verdict *const *)b)->seconds);
}

static int compare_tests(const void *a, const void *b)
{
	return slower_first((*(struct test_row *const *)a)->slowest.result->seconds,
			    (*(struct test_row *const *)b)->slowest.result->seconds);
}

#define BARS_END "</tbody></table>\n"
#define BARS(heading) "<h3>" heading "</h3><table class=\"bars\"><tbody>\n"

static void print_slowest_cells(const struct run_page *page)
{
	g_autoptr(GPtrArray) cells = sorted(page->report->verdict->cells, compare_cells);

	fputs(BARS("The slowest cells"), page->out);
	for (unsigned int i = 0; i < MIN(cells->len, SLOWEST_SHOWN); i++) {
		const struct cell_verdict *cell = cells->pdata[i], *slowest = cells->pdata[0];

		fputs("<tr><th>", page->out);
		run_page__link(page, cell->cell->name, NULL);
		markup(page->out, "%s</a>", cell->cell->name);
		print_bar(cell->seconds, slowest->seconds, page->out);
	}
	fputs(BARS_END, page->out);
}

static void print_slowest_tests(const struct run_page *page)
{
	g_autoptr(GPtrArray) tests = sorted(page->tests, compare_tests);

	fputs(BARS("The slowest tests, each in its slowest cell"), page->out);
	for (unsigned int i = 0; i < MIN(tests->len, SLOWEST_SHOWN); i++) {
		const struct test_row *row = tests->pdata[i], *slowest = tests->pdata[0];

		markup(page->out, "<tr><th><a href=\"#t%u\">%s</a>", row->index, row->first->name);
		print_bar(row->slowest.result->seconds, slowest->slowest.result->seconds,
			  page->out);
	}
	fputs(BARS_END, page->out);
}

static void print_timings(const struct run_page *page)
{
	const GPtrArray *images = page->report->verdict->images;
	double longest = 0;

	fputs("<h2 id=\"timings\">Timings</h2>\n", page->out);
	print_slowest_cells(page);
	if (page->tests->len)
		print_slowest_tests(page);
	for_each(const struct image_verdict, row, images)
		longest = MAX(longest, row->seconds);
	fputs("<details><summary>Each image</summary><table class=\"bars\"><tbody>\n", page->out);
	for_each(const struct image_verdict, row, images) {
		markup(page->out, "<tr><th>%s", row->image->name);
		if (row->cached)
			fprintf(page->out, " <small>%u cached</small>", row->cached);
		print_bar(row->seconds, longest, page->out);
	}
	fputs(BARS_END "</details>\n", page->out);
}

static void print_past(const struct summary *run, const char *image, FILE *out)
{
	g_autofree char *source = summary__source(run);
	enum status status = STATUS_SKIP;
	double seconds = 0;
	bool any = false;

	for (unsigned int i = 0; i < run->cell_list->len; i++) {
		const struct cell_summary *cell_summary = summary__cell_at(run, i);

		if (strcmp(cell_summary->image, image) != 0)
			continue;
		status = MAX(status, cell_summary->effect);
		seconds += cell_summary->seconds;
		any = true;
	}
	markup(out, "<td title=\"%s: %s\">", run->id, source);
	if (any) {
		page__badge(status, "", out);
		fprintf(out, " <small>%.0f s</small>", seconds);
	}
	fputs("</td>", out);
}

static void print_history(const struct report *report, FILE *out)
{
	g_autoptr(GPtrArray) runs = g_ptr_array_new();

	for (const struct summary *run = report->summary; run && runs->len < RUNS_SHOWN;
	     run = history__at(report->history, runs->len - 1))
		g_ptr_array_add(runs, (void *)run);
	fputs("<h2 id=\"history\">History</h2><div class=\"wide\"><table><thead><tr><th>Image</th><th>This run</th>",
	      out);
	for (unsigned int i = 1; i < runs->len; i++) {
		const char *id = ((struct summary *)runs->pdata[i])->id;
		g_autoptr(GDateTime) start = run__start(id);
		g_autofree char *day = start ? g_date_time_format(start, "%-d %b, %H:%M") : NULL;

		if (report->run->plan->base)
			fputs("<th>The base</th>", out);
		else if (day)
			markup(out, "<th><a href=\"../%s/" RUN_PAGE "\">%s</a></th>", id, day);
		else
			markup(out, "<th>%s</th>", id);
	}
	fputs("</tr></thead><tbody>\n", out);
	for_each(const struct image_verdict, row, report->verdict->images) {
		markup(out, "<tr><th>%s</th>", row->image->name);
		for_each(const struct summary, run, runs)
			print_past(run, row->image->name, out);
		fputs("</tr>\n", out);
	}
	fputs("</tbody></table></div>\n", out);
}

static void print_run_links(const struct run *run, FILE *out)
{
	g_autofree char *earlier = run__neighbour(run, false);
	g_autofree char *later = run__neighbour(run, true);
	g_autofree char *back = earlier ? page__run_link(earlier, false) : NULL;
	g_autofree char *on = later ? page__run_link(later, true) : NULL;

	fprintf(out, "<nav><a href=\"../" INDEX_PAGE "\">All runs</a>%s%s</nav>\n", back ?: "",
		on ?: NO_LATER_RUN);
}

static void print_top(const struct report *report, FILE *out)
{
	const struct run *run = report->run;
	g_autofree char *subject = report__subject(run);
	g_autofree char *verdict = report__verdict(report);
	g_autofree char *label = NULL;
	enum status status = run_verdict(report->summary, &label);
	g_autofree char *date = run__date(run->id);
	g_autofree char *title = g_strconcat(label, ": ", subject, NULL);

	page__begin(title, out);
	fputs("<main>", out);
	print_run_links(run, out);
	fputs("<h1>", out);
	page__badge(status, label, out);
	markup(out, " %s</h1><p>%s</p>\n<p class=\"dim\">%s. Run %s%s%s, %.0f s. HEAD: %s</p>\n",
	       subject, verdict, date, run->id, run->plan->label ? " of " : "",
	       run->plan->label ?: "", run->seconds, run->plan->source.head ?: "unknown");
}

static void print_body(struct run_page *page)
{
	page->changes = view__changes(page->report->comparison, page->report->run->plan);
	run_page__find_ages(page);
	run_page__find_tests(page);
	fputs("<nav><a href=\"#cells\">Cells</a> <a href=\"#tests\">Tests</a> <a href=\"#timings\">Timings</a> "
	      "<a href=\"#history\">History</a> <a href=\"#notes\">Notes</a></nav>\n",
	      page->out);
	run_page__series(page);
	print_news(page);
	print_grid(page);
	run_page__test_list(page);
	print_timings(page);
	print_history(page->report, page->out);
	fputs("<h2 id=\"notes\">Notes</h2>\n", page->out);
	print_sections(page, page->changes, WEIGHT_REMARK, WEIGHT_DETAIL, "diff");
	print_sections(page, page->report->notes, WEIGHT_REMARK, WEIGHT_DETAIL, "report");
	fputs("</main>\n", page->out);
	run_page__cell_panels(page);
	run_page__test_panels(page);
	run_page__patch_panels(page);
	g_ptr_array_unref(page->changes);
	g_hash_table_unref(page->ages);
	g_hash_table_unref(page->test_by_name);
	g_ptr_array_unref(page->tests);
}

void report__html(const struct report *report, FILE *out)
{
	print_top(report, out);
	if (report->run->plan->problem)
		fputs("</main>\n", out);
	else
		print_body(&(struct run_page){ .report = report, .out = out });
	page__end(out);
}
