/* The part of the reply that says what was built and tested, and on what kind of machine. */
#include "gate/reply.h"

#define IMAGES_SHOWN 6

char *builds__describe(const struct plan *plan, const GPtrArray *names)
{
	g_autoptr(GPtrArray) images = strings__new(NULL);
	unsigned int count = 0;

	for_each(const struct image, image, plan->images) {
		g_autoptr(GPtrArray) builds = strings__new(NULL);
		g_autofree char *list = NULL;

		for_each(const struct cell, cell, plan->cells) {
			if (cell->image == image && strings__has(names, cell->name))
				g_ptr_array_add(builds, cell__describe(cell));
		}
		list = text__list(strings__strv(builds));
		if (builds->len && count++ < IMAGES_SHOWN)
			strings__printf(images, "%s on %s", list, image->name);
	}
	if (count > IMAGES_SHOWN)
		strings__printf(images, "and on %u more", count - IMAGES_SHOWN);
	return strings__join(images, "; ");
}

typedef bool cell_test(const struct cell_verdict *cell);

static bool has_built(const struct cell_verdict *cell)
{
	return cell->build_status == STATUS_PASS;
}

static bool has_failed(const struct cell_verdict *cell)
{
	return cell->build_status == STATUS_FAIL && !cell_verdict__build_is_expected(cell);
}

static bool was_skipped(const struct cell_verdict *cell)
{
	return cell->build_status == STATUS_SKIP;
}

static void print_builds(const struct verdict *tip, cell_test *wanted, const char *before,
			 FILE *out)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);
	g_autofree char *builds = NULL;

	for_each(const struct cell_verdict, cell, tip->cells)
		strings__add(names,
			     !cell->cell->build_cell && wanted(cell) ? cell->cell->name : NULL);
	builds = builds__describe(tip->run->plan, names);
	if (names->len)
		text__wrap(out, "  - ", "%s %s.", before, builds);
}

static void print_tests(const struct cell_verdict *verdict, FILE *out)
{
	const struct cell *cell = verdict->cell;
	const struct record *record = verdict->test;
	g_autofree char *build = cell__describe(cell);
	g_autofree char *counts = tally__in_words(&verdict->tests);
	g_autofree char *lacks = record->lacks ? text__list(const_strv(record->lacks)) : NULL;
	g_autofree char *container = g_strconcat("a container, under Linux ", record->kernel, NULL);
	const char *which = cell->tests == TESTS_ALL ? "perf test" : "a part of perf test";

	text__wrap(out, "  - ", "With %s on %s, %s was run: %s.", build, cell->image->name,
		   cell->only_skipped ? "what had been skipped" : which, counts);
	text__wrap(out, "    ", "That was on %s (%s)%s%s.", image__fact(cell->image, "target"),
		   record->guest ?: container, lacks && *lacks ? ", with " : "", lacks ?: "");
}

/* Counts are given for the first cell that has the most tests, and for each guest of its build. */
static void print_all_tests(const struct verdict *tip, FILE *out)
{
	const struct cell_verdict *fullest = NULL;
	unsigned int tested = 0;

	for_each(const struct cell_verdict, cell, tip->cells) {
		if (cell->cell->build_cell || !tally__total(&cell->tests))
			continue;
		tested++;
		if (!fullest || tally__total(&cell->tests) > tally__total(&fullest->tests))
			fullest = cell;
	}
	if (!fullest)
		fputs("  - perf test was not run.\n", out);
	for_each(const struct cell_verdict, cell, tip->cells) {
		if ((cell == fullest || cell->cell->build_cell) && tally__total(&cell->tests))
			print_tests(cell, out);
	}
	if (tested > 1)
		fprintf(out, "  - Some or all of its tests also ran on %u other build%s.\n",
			tested - 1, tested > 2 ? "s" : "");
}

void work_done__print(const struct gate *gate, FILE *out)
{
	g_autoptr(verdict_t) tip = verdict__new(gate->gate_run->run);
	g_autofree char *plain = gate->plain_cell ? cell__describe(gate->plain_cell) : NULL;

	fputs("\nWhat was done:\n", out);
	print_builds(tip, has_built, "With all of the series, perf builds with", out);
	print_builds(tip, has_failed, "With all of the series, perf does not build with", out);
	print_builds(tip, cell_verdict__build_is_expected, "Its build has only known failures with",
		     out);
	print_builds(tip, was_skipped, "It could not be tried with", out);
	if (plain && gate->series->length > 1)
		text__wrap(out, "  - ", "Each commit was tried with %s on %s.", plain,
			   gate->plain_cell->image->name);
	if (gate->gate_run->planner.worker.project->test)
		print_all_tests(tip, out);
	for_each(const char, line, gate->compared)
		text__wrap(out, "  - ", "perf before and after the series was given the same %s.",
			   line);
	if (gate->has_recordings)
		text__wrap(out, "    ",
			   "The .data files that they read were made for this, and "
			   "can be sent on request.");
}
