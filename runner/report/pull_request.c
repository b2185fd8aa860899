/*
 * The test section of a pull request, as plain text. One run seldom has all three of its parts, so
 * each that is missing comes from the latest run of the same source that has it.
 */
#include "report/report.h"

#include "report/findings.h"
#include "store/outline.h"
#include "util/text.h"

#define LINE_WIDTH 100
#define NAME_WIDTH 60
#define RUNS_READ 50

typedef bool cell_test(const struct cell_verdict *cell);

static bool is_ordinary(const struct cell_verdict *cell)
{
	return !cell->cell->is_build_test && !cell->cell->packaged && !cell->cell->coverage &&
	       strcmp(cell->cell->variant, CUSTOM_VARIANT) != 0;
}

static bool ran_tests(const struct cell_verdict *cell)
{
	return is_ordinary(cell) && !cell->cell->kernel && tally__total(&cell->tests);
}

static bool ran_whole_suite(const struct cell_verdict *cell)
{
	return ran_tests(cell) && cell->cell->tests == TESTS_ALL;
}

static bool is_build_test(const struct cell_verdict *cell)
{
	return cell->cell->is_build_test && !cell->cell->kernel;
}

static const struct cell_verdict *first_cell(const struct verdict *verdict, cell_test *wanted)
{
	for_each(const struct cell_verdict, cell, verdict->cells) {
		if (wanted(cell))
			return cell;
	}
	return NULL;
}

struct sources {
	const struct verdict *own;
	GPtrArray *runs, *verdicts; /* the others of the same source, the latest first */
};

static void add_run(struct sources *sources, const char *dir)
{
	const struct run *own = sources->own->run;
	g_auto(outline_t) outline = { 0 };
	struct run *run = outline__open(&outline, dir, NULL) && outline.is_plain &&
					  !outline.has_build_cmd && !*outline.shard &&
					  !strcmp(outline.sha256, own->plan->source.sha256) ?
				  run__read(dir, NULL) :
				  NULL;

	if (!run || !run->complete || !strcmp(run->id, own->id)) {
		run__free(run);
		return;
	}
	g_ptr_array_add(sources->runs, run);
	g_ptr_array_add(sources->verdicts, verdict__new(run));
}

static const struct verdict *find_part(const struct sources *sources, cell_test *wanted)
{
	if (first_cell(sources->own, wanted))
		return sources->own;
	for_each(const struct verdict, verdict, sources->verdicts) {
		if (first_cell(verdict, wanted))
			return verdict;
	}
	return NULL;
}

/* @text on one line after @lead, and cut to suit a mail. */
static void print_detail(const char *lead, const char *text, FILE *out)
{
	glong room = LINE_WIDTH - (glong)strlen(lead);
	bool fits = g_utf8_strlen(text, -1) <= room;
	g_autofree char *start = fits ? g_strdup(text) : g_utf8_substring(text, 0, room - 3);

	fprintf(out, "%s%s%s\n", lead, start, fits ? "" : "...");
}

static void print_origin(const struct run *run, FILE *out)
{
	fprintf(out, ", from run %s%s:\n\n", run->id, run->complete ? "" : ", which is unfinished");
}

static void print_containers(const struct verdict *verdict, FILE *out)
{
	g_autoptr(GPtrArray) findings = findings__gather(verdict);
	g_autoptr(GPtrArray) kinds = strings__new(NULL);

	fputs("Builds and tests in containers", out);
	print_origin(verdict->run, out);
	for_each(const struct image_verdict, row, verdict->images) {
		report__row(row, out);
		for_each(const struct finding, finding, findings) {
			if (finding->image != row->image)
				continue;
			print_detail("    ", finding->fault->text, out);
			report__cells("in", finding->cells, out);
		}
		for_each(const struct cell_verdict, cell, row->cells) {
			const char *kind = cell__short_name(cell->cell);

			if (cell->build_status != STATUS_SKIP &&
			    !g_strv_contains(strings__strv(kinds), kind))
				strings__add(kinds, kind);
		}
	}
	fputs("\n  Each image had some or all of these builds:\n", out);
	report__cells("", kinds, out);
}

/* The worst result of @test among the cells that tested the build of @home, and that cell. */
static const struct result *worst_result(const struct verdict *verdict,
					 const struct cell_verdict **home,
					 const struct result *test)
{
	const struct step *build = (*home)->cell->build;

	for_each(const struct cell_verdict, cell, verdict->cells) {
		for (unsigned int i = 0;
		     cell->cell->build == build && cell->test && i < cell->test->results->len;
		     i++) {
			const struct result *other = cell->test->results->pdata[i];

			if (other->kind == RESULT_TEST && !strcmp(other->id, test->id) &&
			    other->status > test->status) {
				test = other;
				*home = cell;
			}
		}
	}
	return test;
}

static void print_test(const struct cell_verdict *cell, const struct result *test, FILE *out)
{
	const struct expectation *expected = cell__expects(cell->cell, test);

	fprintf(out, "  %6s: %-*s: %s%s%s%s\n", test->id, NAME_WIDTH, test->name,
		status__label(test->status),
		expected    ? " (known)" :
		test->flaky ? " (flaky)" :
			      "",
		cell->cell->kernel ? " under " : "", cell->cell->kernel ?: "");
	if (test->status != STATUS_PASS && test->reason)
		print_detail("            ", expected ? expected->reason : test->reason, out);
}

static void print_listing(const struct verdict *verdict, const struct cell_verdict *home, FILE *out)
{
	fprintf(out, "%s 'perf test'",
		home->cell->tests == TESTS_ALL ? "The whole of" : "A part of");
	print_origin(verdict->run, out);
	fprintf(out, "  Build:  %s, %s\n  Host:   %s, Linux %s, in a container with no privilege\n",
		home->cell->name,
		image__tool_fact(home->cell->image, home->cell->compiler, "banner"),
		home->test->host ?: "unknown", home->test->kernel ?: "unknown");
	for_each(const struct cell_verdict, cell, verdict->cells) {
		if (cell->cell->build_cell == home->cell && cell->test && cell->test->guest)
			fprintf(out, "  Kernel: %s is %s\n", cell->cell->kernel, cell->test->guest);
	}
	fputc('\n', out);
	for_each(const struct result, test, home->test->results) {
		const struct cell_verdict *cell = home;
		const struct result *answer =
			test->kind == RESULT_TEST ? worst_result(verdict, &cell, test) : NULL;

		if (answer)
			print_test(cell, answer, out);
	}
}

static void print_build_tests(const struct verdict *verdict, FILE *out)
{
	const struct cell *last = NULL;

	fputs("The builds of 'make -C tools/perf build-test'", out);
	print_origin(verdict->run, out);
	for_each(const struct cell_verdict, cell, verdict->cells) {
		const struct fault *first = cell->faults->len ? cell->faults->pdata[0] : NULL;

		if (!is_build_test(cell))
			continue;
		if (!last || last->image != cell->cell->image)
			fprintf(out, "  On %s:\n", cell->cell->image->name);
		last = cell->cell;
		fprintf(out, "    %-*s: %s%s\n", NAME_WIDTH, cell__short_name(last),
			status__label(cell->status), cell->expected ? " (known)" : "");
		if (cell->status != STATUS_PASS && cell->reason)
			print_detail("        ",
				     cell->expected && first ? first->expected->reason :
							       cell->reason,
				     out);
	}
}

static void print_parts(const struct sources *sources, FILE *out)
{
	const struct verdict *containers = find_part(sources, is_ordinary);
	const struct verdict *tests =
		find_part(sources, ran_whole_suite) ?: find_part(sources, ran_tests);
	const struct verdict *builds = find_part(sources, is_build_test);

	if (containers)
		print_containers(containers, out);
	else
		fputs("The usual builds in containers were not run on this source.\n", out);
	fputc('\n', out);
	if (tests)
		print_listing(tests,
			      first_cell(tests, ran_whole_suite) ?: first_cell(tests, ran_tests),
			      out);
	else
		fputs("'perf test' was not run on this source.\n", out);
	fputc('\n', out);
	if (builds)
		print_build_tests(builds, out);
	else
		fputs("'make -C tools/perf build-test' was not run on this source.\n", out);
}

void report__pull_request(const struct report *report, FILE *out)
{
	const struct plan *plan = report->run->plan;
	g_autofree char *dir = g_canonicalize_filename(report->run->dir, NULL);
	g_autofree char *results = g_path_get_dirname(dir);
	g_auto(GStrv) ids = runs__list(results);
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)run__free);
	g_autoptr(GPtrArray) verdicts =
		g_ptr_array_new_with_free_func((GDestroyNotify)verdict__free);
	struct sources sources = { report->verdict, runs, verdicts };

	if (plan->problem) {
		report__text_body(report, out);
		return;
	}
	for (unsigned int i = 0;
	     ids[i] && !plan->project && runs->len < RUNS_READ &&
	     !(find_part(&sources, ran_whole_suite) && find_part(&sources, is_build_test));
	     i++) {
		g_autofree char *other = g_build_filename(results, ids[i], NULL);

		add_run(&sources, other);
	}
	fprintf(out, "Test results:\n\n  Source: %s%s%s\n  BUILD_TARBALL_HEAD=%s\n\n",
		plan->source.name, plan->source.version ? ", version " : "",
		plan->source.version ?: "", plan->source.head ?: "");
	print_parts(&sources, out);
}
