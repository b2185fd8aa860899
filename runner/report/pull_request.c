/*
 * The test section of a pull request, as plain text. One run seldom has all three of its parts, so
 * each that is missing comes from the latest run of the same source that has it.
 */
#include "report/report.h"

#include "report/findings.h"

#define NAME_WIDTH 60
#define RUNS_READ 20
#define FAULTS_SHOWN 5 /* of an image */

enum part {
	PART_CONTAINERS,
	PART_WHOLE_SUITE,
	PART_SOME_TESTS,
	PART_BUILD_TESTS,
	PARTS,
};

static bool is_for(const struct cell *cell, enum part part)
{
	bool ordinary = !cell->is_build_test && !cell->packaged && !cell->coverage &&
			strcmp(cell->variant, CUSTOM_VARIANT) != 0;

	if (part == PART_CONTAINERS)
		return ordinary;
	if (part == PART_BUILD_TESTS)
		return cell->is_build_test && !cell->kernel;
	return ordinary && !cell->kernel &&
	       cell->tests >= (part == PART_WHOLE_SUITE ? TESTS_ALL : TESTS_SOME);
}

static const struct cell_verdict *find_cell(const struct verdict *verdict, enum part part)
{
	for_each(const struct cell_verdict, cell, verdict->cells) {
		if (is_for(cell->cell, part) &&
		    (tally__total(&cell->tests) || part == PART_CONTAINERS ||
		     part == PART_BUILD_TESTS))
			return cell;
	}
	return NULL;
}

struct parts {
	const struct verdict *from[PARTS]; /* each may be NULL */
	GPtrArray *runs, *verdicts; /* those of them that had to be read */
};

/* Returns whether @verdict had any part that was missing. */
static bool take_parts(struct parts *parts, const struct verdict *verdict)
{
	bool any = false;

	for (enum part part = 0; part < PARTS; part++) {
		if (!parts->from[part] && find_cell(verdict, part)) {
			parts->from[part] = verdict;
			any = true;
		}
	}
	return any;
}

static bool may_add_part(const struct parts *parts, const char *dir, const char *sha256)
{
	g_autoptr(summary_t) run = summary__open_head(dir, NULL);

	if (!run || run->gate || !run->complete || *run->project || *run->shard ||
	    strcmp(run->sha256, sha256) != 0)
		return false;
	return (!parts->from[PART_CONTAINERS] && !run->has_build_tests) ||
	       (!parts->from[PART_WHOLE_SUITE] && run->has_whole_suite) ||
	       (!parts->from[PART_SOME_TESTS] && run->has_some_tests && !run->has_whole_suite) ||
	       (!parts->from[PART_BUILD_TESTS] && run->has_build_tests);
}

static void find_parts(struct parts *parts, const struct report *report)
{
	const struct plan *plan = report->run->plan;
	g_autofree char *own = g_canonicalize_filename(report->run->dir, NULL);
	g_autofree char *results = g_path_get_dirname(own);
	g_auto(GStrv) ids = plan->project ? NULL : runs__list(results);
	unsigned int read = 0;

	take_parts(parts, report->verdict);
	for_each_string(id, ids) {
		g_autofree char *dir = g_build_filename(results, id, NULL);
		g_autoptr(run_t) run = NULL;
		g_autoptr(verdict_t) verdict = NULL;

		if (strcmp(dir, own) == 0 || !may_add_part(parts, dir, plan->source.sha256))
			continue;
		if (read++ == RUNS_READ)
			return;
		run = run__read(dir, NULL);
		verdict = run ? verdict__new(run) : NULL;
		if (verdict && take_parts(parts, verdict)) {
			g_ptr_array_add(parts->runs, g_steal_pointer(&run));
			g_ptr_array_add(parts->verdicts, g_steal_pointer(&verdict));
		}
	}
}

/* The worst result of @test among the cells that tested the build of @home. */
static const struct result *worst_result(const struct verdict *verdict, const struct cell **home,
					 const struct result *test)
{
	const struct step *build = (*home)->build;

	for_each(const struct cell_verdict, cell, verdict->cells) {
		if (cell->cell->build != build || !cell->test)
			continue;
		for_each(const struct result, other, cell->test->results) {
			if (other->kind == RESULT_TEST && !strcmp(other->id, test->id) &&
			    other->status > test->status) {
				test = other;
				*home = cell->cell;
			}
		}
	}
	return test;
}

/* One test of the listing, with its best evidence. */
struct listed_test {
	const struct result *result;
	const struct cell *cell;
};

static GArray *list_tests(const struct verdict *verdict, const struct cell_verdict *home)
{
	GArray *tests = g_array_new(false, false, sizeof(struct listed_test));

	for_each(const struct result, test, home->test->results) {
		struct listed_test listed = { .cell = home->cell };

		if (test->kind != RESULT_TEST)
			continue;
		listed.result = worst_result(verdict, &listed.cell, test);
		g_array_append_val(tests, listed);
	}
	return tests;
}

/* The summary. */

static void print_tally(const char *lead, const struct tally *tally, const struct verdict *from,
			FILE *out)
{
	g_autofree char *counts = tally__in_words(tally);

	text__wrap(out, "  - ", "%s: %s.%s", lead, counts,
		   from->run->complete ? "" : " That run is unfinished.");
}

static void summarize_containers(const struct verdict *verdict, FILE *out)
{
	g_autofree char *images = text__count(verdict->images->len, "container");
	g_autofree char *lead = g_strconcat("Builds in ", images, NULL);
	struct tally builds = { 0 };

	for_each(const struct image_verdict, row, verdict->images)
		tally__add(&builds, &row->builds);
	print_tally(lead, &builds, verdict, out);
}

static void summarize_tests(const struct verdict *verdict, const struct cell_verdict *home,
			    const GArray *tests, FILE *out)
{
	struct tally tally = { 0 };

	for (unsigned int i = 0; i < tests->len; i++) {
		const struct listed_test *test = &g_array_index(tests, struct listed_test, i);

		tally__count(&tally, test->result->status, cell__expects(test->cell, test->result));
	}
	print_tally(home->cell->tests == TESTS_ALL ? "'perf test'" : "A part of 'perf test'",
		    &tally, verdict, out);
}

static void summarize_build_tests(const struct verdict *verdict, FILE *out)
{
	struct tally tally = { 0 };

	for_each(const struct cell_verdict, cell, verdict->cells) {
		if (is_for(cell->cell, PART_BUILD_TESTS))
			tally__count(&tally, cell->status, cell->expected);
	}
	print_tally("'make -C tools/perf build-test'", &tally, verdict, out);
}

/* The parts. */

static void print_row(const struct image_verdict *row, FILE *out)
{
	g_autoptr(GPtrArray) compilers = strings__new(NULL);
	g_autofree char *lead =
		g_strdup_printf("%5u %7.2f %-26s: %-5s", row->image->row, row->seconds,
				row->image->name, status__label(row->status));
	g_autofree char *list = NULL;

	for_each(const struct cell_verdict, cell, row->cells) {
		const char *compiler = cell->cell->compiler;
		g_autofree char *text =
			g_strdup_printf("%.*s %s", (int)strcspn(compiler, "-"), compiler,
					image__fact(row->image, compiler));

		if (cell->build_status != STATUS_SKIP && !strings__has(compilers, text))
			strings__add(compilers, text);
	}
	list = strings__join(compilers, ", ");
	text__wrap(out, lead, "%s", list);
}

static void print_faults(const struct plan *plan, const GPtrArray *findings,
			 const struct image *image, FILE *out)
{
	unsigned int count = 0;

	for_each(const struct finding, finding, findings) {
		g_autoptr(GPtrArray) builds = strings__new(NULL);
		g_autofree char *list = NULL;

		if (finding->image != image || count++ >= FAULTS_SHOWN)
			continue;
		for_each(const char, name, finding->cells)
			g_ptr_array_add(builds, cell__describe(plan__cell(plan, name)));
		list = text__list(strings__strv(builds));
		text__wrap(out, "        ", "With %s: %s", list, finding->fault->text);
	}
	if (count > FAULTS_SHOWN)
		fprintf(out, "        There are %u more failures.\n", count - FAULTS_SHOWN);
}

static void print_containers(const struct verdict *verdict, FILE *out)
{
	g_autoptr(GPtrArray) findings = findings__gather(verdict);
	g_autoptr(GPtrArray) kinds = strings__new(NULL);
	g_autofree char *list = NULL;

	for_each(const struct cell_verdict, cell, verdict->cells) {
		g_autofree char *kind = cell__describe(cell->cell);

		if (cell->build_status != STATUS_SKIP && !cell->cell->kernel &&
		    !cell->cell->coverage && !strings__has(kinds, kind))
			strings__add(kinds, kind);
	}
	list = text__list(strings__strv(kinds));
	fputc('\n', out);
	text__wrap(out, "",
		   "The first ones are builds of tools/perf in containers, each with some or "
		   "all of: %s.",
		   list);
	fputc('\n', out);
	for_each(const struct image_verdict, row, verdict->images) {
		print_row(row, out);
		print_faults(verdict->run->plan, findings, row->image, out);
	}
}

/* A name that is too long for its column has its verdict on the next line. */
static void print_verdict(const char *id, const char *name, const char *verdict, FILE *out)
{
	g_autofree char *lead = g_strdup_printf("%7s%s", id, *id ? ": " : "");
	int width = NAME_WIDTH - (int)g_utf8_strlen(name, -1);
	g_autofree char *whole = g_strdup_printf("%s%s%*s: %s", lead, name, width, "", verdict);

	if (width >= 0 && g_utf8_strlen(whole, -1) <= TEXT_WIDTH)
		fprintf(out, "%s\n", whole);
	else
		text__wrap(out, lead, "%s: %s", name, verdict);
}

static void print_failure(const struct listed_test *test, FILE *out)
{
	const struct result *result = test->result;
	const struct expectation *expected = cell__expects(test->cell, result);
	const char *reason = expected ? expected->reason : result->reason;

	print_verdict(result->id, result->name, result->status == STATUS_FAIL ? "FAILED!" : "ERROR",
		      out);
	text__wrap(out, "           ", "%s%s%s", expected ? "Known: " : "",
		   test->cell->kernel ? "As root: " : "", reason ?: "no reason is given");
}

/* A suite has one line, but for its failures. Returns how many of @tests are of the first's. */
static unsigned int print_suite(const struct listed_test *tests, unsigned int left, FILE *out)
{
	const struct result *first = tests->result;
	g_autofree char *number = g_strndup(first->id, strcspn(first->id, "."));
	unsigned int count = 0, by_status[STATUS_COUNT] = { 0 };
	bool flaky = false;
	g_autofree char *verdict = NULL;

	for (; count < left && g_str_has_prefix(tests[count].result->id, number) &&
	       strchr(".", tests[count].result->id[strlen(number)]);
	     count++) {
		by_status[tests[count].result->status]++;
		flaky |= tests[count].result->flaky;
	}
	if (by_status[STATUS_PASS] == count)
		verdict = g_strdup(flaky ? "Ok (flaky)" : "Ok");
	else if (by_status[STATUS_SKIP] == count)
		verdict = g_strdup("Skip");
	else if (count > 1)
		verdict = g_strdup_printf("%u/%u Ok", by_status[STATUS_PASS], count);
	if (verdict)
		print_verdict(number, *first->suite ? first->suite : first->name, verdict, out);
	for (unsigned int i = 0; i < count; i++) {
		if (tests[i].result->status > STATUS_PASS)
			print_failure(&tests[i], out);
	}
	return count;
}

static void print_listing(const struct verdict *verdict, const struct cell_verdict *home,
			  const GArray *tests, FILE *out)
{
	const struct cell *cell = home->cell;
	g_autofree char *build = cell__describe(cell);
	g_autofree char *lacks =
		home->test->lacks ? text__list(const_strv(home->test->lacks)) : NULL;

	fputc('\n', out);
	text__wrap(
		out, "",
		"The next is 'perf test', built with %s on %s, and run in a container under Linux "
		"%s%s%s.",
		build, cell->image->name, home->test->kernel ?: "of an unknown version",
		lacks ? ", with " : "", lacks ?: "");
	for_each(const struct cell_verdict, other, verdict->cells) {
		if (other->cell->build_cell == cell && other->test && other->test->guest)
			text__wrap(out, "", "Tests also ran as root, under %s.",
				   other->test->guest);
	}
	fputs("\n  $ perf test\n", out);
	for (unsigned int i = 0; i < tests->len;)
		i += print_suite(&g_array_index(tests, struct listed_test, i), tests->len - i, out);
}

static void print_build_tests(const struct verdict *verdict, FILE *out)
{
	const struct image *last = NULL;

	fputs("\nThe last are the builds of tools/perf/tests/make.\n", out);
	for_each(const struct cell_verdict, cell, verdict->cells) {
		const struct fault *first = cell->faults->len ? cell->faults->pdata[0] : NULL;
		g_autofree char *name =
			g_strconcat(cell->cell->variant, " (", cell->cell->compiler, ")", NULL);

		if (!is_for(cell->cell, PART_BUILD_TESTS))
			continue;
		if (last != cell->cell->image)
			fprintf(out, "\n  $ make -C tools/perf build-test   # on %s\n",
				cell->cell->image->name);
		last = cell->cell->image;
		print_verdict("",
			      strcmp(cell->cell->compiler, "gcc") != 0 ? name : cell->cell->variant,
			      status__label(cell->status), out);
		if (cell->expected && first)
			text__wrap(out, "           ", "Known: %s", first->expected->reason);
		else if (cell->status != STATUS_PASS && cell->reason)
			text__wrap(out, "           ", "%s", cell->reason);
	}
}

static void print_parts(const struct parts *parts, FILE *out)
{
	enum part part = parts->from[PART_WHOLE_SUITE] ? PART_WHOLE_SUITE : PART_SOME_TESTS;
	const struct verdict *containers = parts->from[PART_CONTAINERS];
	const struct verdict *tested = parts->from[part];
	const struct verdict *builds = parts->from[PART_BUILD_TESTS];
	const struct cell_verdict *home = tested ? find_cell(tested, part) : NULL;
	g_autoptr(GArray) tests = home ? list_tests(tested, home) : NULL;

	if (containers)
		summarize_containers(containers, out);
	else
		fputs("  - The usual builds in containers were not run on this source.\n", out);
	if (home)
		summarize_tests(tested, home, tests, out);
	else
		fputs("  - 'perf test' was not run on this source.\n", out);
	if (builds)
		summarize_build_tests(builds, out);
	else
		fputs("  - 'make -C tools/perf build-test' was not run on this source.\n", out);
	if (containers)
		print_containers(containers, out);
	if (home)
		print_listing(tested, home, tests, out);
	if (builds)
		print_build_tests(builds, out);
}

void report__pull_request(const struct report *report, FILE *out)
{
	const struct source *source = &report->run->plan->source;
	g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)run__free);
	g_autoptr(GPtrArray) verdicts =
		g_ptr_array_new_with_free_func((GDestroyNotify)verdict__free);
	struct parts parts = { .runs = runs, .verdicts = verdicts };
	g_autofree char *name = summary__source(report->summary);

	if (report->run->plan->problem) {
		report__text_body(report, out);
		return;
	}
	find_parts(&parts, report);
	fputs("Test results:\n\n", out);
	text__wrap(out, "", "These are of %s%s%s.", name, source->version ? ", version " : "",
		   source->version ?: "");
	fputc('\n', out);
	print_parts(&parts, out);
}
