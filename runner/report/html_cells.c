/* The panel of each cell: its faults with their output, its logs and its tests. */
#include "report/html.h"

#include "report/findings.h"
#include "report/grid.h"
#include "report/logs.h"

/* The page's budget of bytes for the logs of failures, and for all other logs. */
#define BAD_BYTES (4 << 20)
#define GOOD_BYTES (1 << 20)
#define EXCERPT_MIN 400
#define EXCERPT_MAX (64 << 10)

struct budget {
	size_t bad, good; /* for one excerpt */
	/* If there are too many faults for each to have one: the first cell of each key. */
	GHashTable *shown;
};

static void set_age(GHashTable *ages, const char *cell, const char *key, enum age age)
{
	char *whole = g_strconcat(cell, "\n", key, NULL);
	enum age known = GPOINTER_TO_INT(g_hash_table_lookup(ages, whole));

	g_hash_table_insert(ages, whole, GINT_TO_POINTER(MAX(age, known)));
}

void run_page__find_ages(struct run_page *page)
{
	page->ages = string_table__new(NULL);
	for_each(const struct section, section, page->changes) {
		for_each(const struct item, item, section->items) {
			for_each(const char, cell, item->cells) {
				set_age(page->ages, cell, item->key, age_of(section->weight));
				set_age(page->ages, cell, NULL, age_of(section->weight));
			}
		}
	}
}

static enum age find_age(const struct run_page *page, const struct cell_verdict *cell,
			 const char *key)
{
	g_autofree char *whole = g_strconcat(cell->cell->name, "\n", key, NULL);

	return GPOINTER_TO_INT(g_hash_table_lookup(page->ages, whole));
}

enum age run_page__cell_age(const struct run_page *page, const struct cell_verdict *cell)
{
	return find_age(page, cell, NULL);
}

static unsigned int cell_index(const struct run_page *page, const char *name)
{
	const struct summary *summary = page->report->summary;

	return summary__cell(summary, name) - summary__cell_at(summary, 0);
}

char *result__page_name(const struct result *result)
{
	return g_strjoin("\n", result_kind__name(result->kind), result->suite, result->name, NULL);
}

const struct test_row *run_page__test(const struct run_page *page, const struct result *result)
{
	g_autofree char *name = result__page_name(result);

	return g_hash_table_lookup(page->test_by_name, name);
}

void run_page__link(const struct run_page *page, const char *name, const char *key)
{
	unsigned int index = cell_index(page, name);
	const struct cell_verdict *cell = page->report->verdict->cells->pdata[index];

	for (unsigned int i = 0; key && i < cell->faults->len; i++) {
		if (!strcmp(((const struct fault *)cell->faults->pdata[i])->key, key)) {
			fprintf(page->out, "<a href=\"#c%u-%u\">", index, i);
			return;
		}
	}
	fprintf(page->out, "<a href=\"#c%u\">", index);
}

const char *const age_marks[] = {
	[AGE_UNKNOWN] = "",
	[AGE_OLD] = "<span class=\"old\">old</span> ",
	[AGE_NEW] = "<span class=\"new\">new</span> ",
};

void run_page__cell_badge(const struct run_page *page, const struct cell_verdict *cell)
{
	enum age age = run_page__cell_age(page, cell);

	fputs(age == AGE_OLD ? "<span class=\"was\">" : "<span>", page->out);
	page__badge(grid__status(cell), grid__label(cell), page->out);
	if (age == AGE_OLD)
		fputs(" <small>old</small>", page->out);
	else if (age == AGE_NEW)
		fprintf(page->out, " <span class=\"new\">%s</span>",
			cell->effect == STATUS_FAIL ? "new" : "regression");
	fputs("</span>", page->out);
}

static void print_evidence(const struct run_page *page, const struct cell_verdict *cell,
			   const struct fault *fault, const struct budget *budget)
{
	const struct run *run = page->report->run;
	const char *first = budget->shown ? g_hash_table_lookup(budget->shown, fault->key) : NULL;
	const struct fault *root = cell->faults->pdata[0];
	g_autofree char *output = NULL;
	g_autofree char *rerun = NULL;

	if (first && fault != root) {
		fputs("<small>", page->out);
		run_page__link(page, first, fault->key);
		markup(page->out, "Its output in %s</a></small>", first);
		return;
	}
	if (budget->shown && !first)
		g_hash_table_insert(budget->shown, fault->key, cell->cell->name);
	if (fault->result)
		output = excerpt__result(run, cell->cell, fault->result, budget->bad);
	else if (fault->cause)
		output = excerpt__cause(run, cell->cell->build, fault->cause);
	if (output && *output && strcmp(output, fault->text) != 0)
		markup(page->out, "<pre>%s</pre>", output);
	rerun = fault__rerun(fault, cell->cell, run);
	if (fault == root || !fault->cause) /* one command gives all the causes of a build */
		page__command(rerun, page->out);
}

static void print_fault(const struct run_page *page, const struct cell_verdict *cell,
			unsigned int number, const struct budget *budget)
{
	const struct fault *fault = cell->faults->pdata[number];
	unsigned int index = cell_index(page, cell->cell->name);
	enum age age = find_age(page, cell, fault->key);

	fprintf(page->out, "<li id=\"c%u-%u\"%s>%s", index, number,
		fault->expected || age == AGE_OLD ? "" : " class=\"bad\"", age_marks[age]);
	markup(page->out, "<code>%s</code><small><a href=\"#c%u-%u\">Link</a>", fault->text, index,
	       number);
	if (fault->result)
		fprintf(page->out, " · <a href=\"#t%u\">In all cells</a>",
			run_page__test(page, fault->result)->index);
	if (fault->expected)
		markup(page->out, " · expected: %s", fault->expected->reason);
	fputs("</small>", page->out);
	run_page__blame(page, cell->cell->name, fault->key, NULL);
	print_evidence(page, cell, fault, budget);
	fputs("</li>\n", page->out);
}

static void print_faults(const struct run_page *page, const struct cell_verdict *cell,
			 const struct budget *budget)
{
	fputs("<ul>", page->out);
	for (int rank = AGE_NEW; rank >= -1; rank--) {
		for (unsigned int i = 0; i < cell->faults->len; i++) {
			const struct fault *fault = cell->faults->pdata[i];

			if ((fault->expected ? -1 : (int)find_age(page, cell, fault->key)) == rank)
				print_fault(page, cell, i, budget);
		}
	}
	run_page__other_regressions(page, cell);
	fputs("</ul>\n", page->out);
}

/* This is one text with few links, because 80,000 table rows would take a browser seconds. */
static void print_tests(const struct run_page *page, const struct cell_verdict *cell)
{
	g_autofree char *tests = tally__describe(&cell->tests);
	g_autofree char *checks = tally__describe(&cell->checks);

	markup(page->out, "<details open><summary>Tests: %s. Checks: %s.</summary><pre>", tests,
	       checks);
	for_each_string(label, STRV("FAIL", "ERROR", "xfail", "Skip", "Ok")) {
		for_each(const struct result, test, cell->test->results) {
			const char *reason = test->flaky ? "flaky" : test->reason;
			bool expected = cell__expects(cell->cell, test);

			if (strcmp(expected ? "xfail" : status__label(test->status), label) != 0)
				continue;
			markup(page->out, "%-5s %5s %5.1f s ", label,
			       test->kind == RESULT_CHECK ? "check" : test->id, test->seconds);
			if (test->status == STATUS_PASS && !test->flaky)
				markup(page->out, "%s", test->name);
			else
				markup(page->out, "<a href=\"#t%u\">%s</a>",
				       run_page__test(page, test)->index, test->name);
			markup(page->out, "%s%s\n", reason ? ": " : "", reason ?: "");
		}
	}
	fputs("</pre></details>\n", page->out);
}

static void print_step_log(const struct run_page *page, const struct step *step,
			   const struct budget *budget)
{
	const struct run *run = page->report->run;
	const struct record *record = run->records[step->index];
	bool bad = !record || record->status > STATUS_PASS;
	g_autofree char *log = excerpt__step(run, step, bad ? budget->bad : budget->good);

	if (*log)
		markup(page->out,
		       "<details%s><summary>The %s log</summary><pre>%s</pre></details>\n",
		       bad && !(record && record->causes->len) ? " open" : "",
		       step_kind__name(step->kind), log);
}

static void print_heading(const struct run_page *page, const struct cell_verdict *cell)
{
	const struct record *last = cell->test ?: cell->build;
	g_autofree char *detail = grid__detail(cell);

	page__begin_panel(page->report->run, 'c', cell_index(page, cell->cell->name), "cells",
			  "All cells", page->out);
	markup(page->out, "<h2>%s ", cell->cell->name);
	run_page__cell_badge(page, cell);
	markup(page->out, " <small>%s</small></h2><p class=\"dim\">", detail);
	if (cell->build && !cell->cell->build_cell)
		fprintf(page->out, "Build: %.1f s. ", cell->build->seconds);
	if (cell->test)
		fprintf(page->out, "Tests: %.1f s. ", cell->test->seconds);
	if (last && last->host)
		markup(page->out, "Host: %s. ", last->host);
	markup(page->out, "%s</p>\n",
	       image__tool_fact(cell->cell->image, cell->cell->compiler, "banner"));
}

static void print_panel(const struct run_page *page, const struct cell_verdict *cell,
			const struct budget *budget)
{
	g_autofree char *command = logs__command(page->report->run, cell->cell, NULL);

	print_heading(page, cell);
	print_faults(page, cell, budget);
	if (!cell->faults->len && cell->reason)
		markup(page->out, "<p>%s</p>\n", cell->reason);
	print_step_log(page, cell->cell->build, budget);
	if (cell->cell->test)
		print_step_log(page, cell->cell->test, budget);
	if (cell->test && cell->test->results->len)
		print_tests(page, cell);
	fputs("<p class=\"dim\">The whole log:</p>", page->out);
	page__command(command, page->out);
	fputs("</section>\n", page->out);
}

void run_page__cell_panels(const struct run_page *page)
{
	const GPtrArray *cells = page->report->verdict->cells;
	g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
	unsigned int excerpts = 1;
	struct budget budget;

	for_each(const struct cell_verdict, cell, cells) {
		for_each(const struct fault, fault, cell->faults)
			excerpts += fault->result || fault == cell->faults->pdata[0];
	}
	budget = (struct budget){
		.bad = CLAMP(BAD_BYTES / excerpts, EXCERPT_MIN, EXCERPT_MAX),
		.good = CLAMP(GOOD_BYTES / (2 * cells->len + 1), EXCERPT_MIN, EXCERPT_MAX),
		.shown = BAD_BYTES / excerpts < EXCERPT_MIN ? shown : NULL,
	};
	for_each(const struct cell_verdict, cell, cells)
		print_panel(page, cell, &budget);
}
