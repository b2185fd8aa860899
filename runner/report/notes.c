#include "report/notes.h"

#include "report/findings.h"
#include "report/ran_anywhere.h"

static const struct {
	const char *name, *heading;
} kinds[NOTE_KINDS] = {
	[NOTE_CACHE_DIFFERS] = { "cache-differs", "Verdicts that differ from the cached ones" },
	[NOTE_TWIN_SKIP] = { "twin-skip", "Silent skips (passed in a twin cell)" },
	[NOTE_TWIN_FEATURE] = { "twin-feature", "Missing features (present in a twin cell)" },
	[NOTE_TWIN_KERNEL] = { "twin-kernel", "Kernel differences (passed under a twin kernel)" },
	[NOTE_REPEATED] = { "repeated", "Repeated tests" },
	[NOTE_FLAKY] = { "flaky", "Flaky tests (failed, then passed)" },
	[NOTE_EXPECTED] = { "expected", "Expected failures" },
	[NOTE_UNEXPECTED_PASS] = { "unexpected-pass",
				   "Expected to fail, but passed (mend the matrix's \"expect\")" },
	[NOTE_TESTS_LEFT] = { "tests-left", "Tests that a container cannot run" },
	[NOTE_RAN_ANYWHERE] = { "ran-anywhere", "Tests that ran anywhere, for each build" },
	[NOTE_RAN_NOWHERE] = { "ran-nowhere", "Tests that ran nowhere" },
	[NOTE_NOT_BUILT] = { "not-built", "Skipped cells" },
	[NOTE_NOT_TESTED] = { "not-tested", "Not tested" },
	[NOTE_RACE] = { "race", "Races in the makefiles" },
	[NOTE_NO_REUSE] = { "no-reuse", "Builds for which reuse is off" },
	[NOTE_UNKNOWN_OPTION] = { "unknown-option", "Options that the source does not know" },
	[NOTE_FEATURE_OFF] = { "feature-off", "Features that are off" },
	[NOTE_LACKS] = { "lacks", "Optional packages that an image lacks" },
	[NOTE_PACKAGED] = { "packaged", "Packages tested, with no source and no build" },
	[NOTE_GUEST] = { "guest", "Kernels booted" },
};

struct note_list {
	GPtrArray *sections; /* by kind */
	GHashTable *by_text;
};

G_GNUC_PRINTF(4, 5)
static void add_note(struct note_list *list, enum note_kind kind, const struct cell_verdict *cell,
		     const char *format, ...)
{
	g_autofree char *text = text__of_arguments(format);
	char *key = g_strconcat(kinds[kind].name, text, NULL);
	struct item *note = g_hash_table_lookup(list->by_text, key);

	if (!note)
		note = section__add(list->sections->pdata[kind], g_steal_pointer(&text));
	g_hash_table_insert(list->by_text, key, note);
	if (!note->cells->len ||
	    strcmp(note->cells->pdata[note->cells->len - 1], cell->cell->name) != 0)
		strings__add(note->cells, cell->cell->name);
}

/* Test numbers shift with a build's features, so a test is known by its suite and name. */
static char *test_key(const struct cell_verdict *cell, const struct result *test)
{
	return g_strjoin("\n", cell->cell->variant, cell->cell->kernel ?: "",
			 result_kind__name(test->kind), test->suite, test->name, NULL);
}

static char *other_key(const struct cell_verdict *cell, const char *kind, const char *name)
{
	return g_strjoin("\n", cell->cell->variant, cell->cell->kernel ?: "", kind, name, NULL);
}

/* Take @key, and note @cell as the first to have it. */
static void note_pass(GHashTable *passed, char *key, const struct cell_verdict *cell)
{
	const char *first = g_hash_table_lookup(passed, key);

	g_hash_table_insert(passed, key, (char *)(first ?: cell__short_name(cell->cell)));
}

static void list_passes(GHashTable *passed, const struct cell_verdict *cell)
{
	for_each_member(feature, present, cell->build->features) {
		if (json_is_true(present))
			note_pass(passed, other_key(cell, "feature", feature), cell);
	}
	if (!cell->test)
		return;
	for_each(const struct result, test, cell->test->results) {
		if (test->status == STATUS_PASS)
			note_pass(passed, test_key(cell, test), cell);
	}
}

static void compare_skips(struct note_list *list, GHashTable *passed,
			  const struct cell_verdict *cell)
{
	for_each(const struct result, test, cell->test->results) {
		g_autofree char *key = test_key(cell, test);
		const char *twin = g_hash_table_lookup(passed, key);

		if (twin && test->status == STATUS_SKIP &&
		    strcmp(twin, cell__short_name(cell->cell)) != 0)
			add_note(list, NOTE_TWIN_SKIP, cell,
				 test->kind == RESULT_CHECK ?
					 "check %s passed in %s but skipped (%s)" :
					 "test \"%s\" passed in %s but skipped (%s)",
				 test->name, twin, test->reason ?: "no reason given");
	}
}

/* A list may leave out what is off, so look for each feature that any twin has. */
static void compare_features(struct note_list *list, const struct image_verdict *image,
			     GHashTable *passed, const struct cell_verdict *cell)
{
	for_each(const struct cell_verdict, twin, image->cells) {
		if (twin->build_status != STATUS_PASS || twin->cell->build_cell ||
		    strcmp(twin->cell->variant, cell->cell->variant) != 0)
			continue;
		for_each_member(feature, present, twin->build->features) {
			g_autofree char *key = other_key(cell, "feature", feature);

			if (json_is_true(present) && !json__flag(cell->build->features, feature))
				add_note(list, NOTE_TWIN_FEATURE, cell, "%s is on in %s but off",
					 feature, (const char *)g_hash_table_lookup(passed, key));
		}
	}
}

/* Checks are left out: some are about one kernel, and rightly skip under the others. */
static void compare_kernels(struct note_list *list, const struct cell_verdict *cell,
			    const struct cell_verdict *twin)
{
	for_each(const struct result, test, cell->test->results) {
		for_each(const struct result, other, twin->test->results) {
			if (test->kind == RESULT_TEST && test->status != STATUS_PASS &&
			    other->status == STATUS_PASS && !strcmp(test->id, other->id))
				add_note(list, NOTE_TWIN_KERNEL, cell,
					 "test \"%s\" passed under %s but %s (%s)", test->name,
					 twin->cell->kernel,
					 test->status == STATUS_SKIP ? "skipped" : "failed",
					 test->reason ?: "no reason given");
		}
	}
}

/* Twins have one image and variant, and differ in compiler and LTO, or else in kernel. */
static void compare_twins(struct note_list *list, const struct image_verdict *image)
{
	g_autoptr(GHashTable) passed = string_table__new(NULL);

	for_each(const struct cell_verdict, cell, image->cells) {
		if (cell->build_status == STATUS_PASS)
			list_passes(passed, cell);
	}
	for_each(const struct cell_verdict, cell, image->cells) {
		if (cell->test && cell->test->status <= STATUS_PASS)
			compare_skips(list, passed, cell);
		if (cell->build_status == STATUS_PASS && !cell->cell->build_cell &&
		    json_object_size(cell->build->features))
			compare_features(list, image, passed, cell);
		for_each(const struct cell_verdict, twin, image->cells) {
			if (cell->cell->build_cell &&
			    cell->cell->build_cell == twin->cell->build_cell && cell->test &&
			    twin->test)
				compare_kernels(list, cell, twin);
		}
	}
}

/* Did a test pass that was expected to fail? A skip does not count. */
static bool passed_anyway(const struct cell_verdict *cell, const struct expectation *expectation)
{
	enum status worst = STATUS_SKIP;

	if (expectation->kind == RESULT_CAUSE)
		return cell->build_status == STATUS_PASS;
	if (!cell->test)
		return false;
	for_each(const struct result, test, cell->test->results) {
		if (expectation__names(expectation, test->kind, test->name))
			worst = MAX(worst, test->status);
	}
	return worst == STATUS_PASS;
}

static void note_expectations(struct note_list *list, const struct cell_verdict *cell)
{
	for_each(const struct expectation, expectation, cell->cell->expectations) {
		const char *kind = result_kind__name(expectation->kind);

		for_each(const struct fault, fault, cell->faults) {
			if (fault->expected != expectation)
				continue;
			add_note(list, NOTE_EXPECTED, cell, "%s %s; expected because %s", kind,
				 fault->result ? fault->text : expectation->pattern,
				 expectation->reason);
		}
		if (passed_anyway(cell, expectation))
			add_note(list, NOTE_UNEXPECTED_PASS, cell, "%s %s (%s)", kind,
				 expectation->pattern, expectation->reason);
	}
}

/* A variant turns features off on purpose, so it gets notes only on those that the image lacks. */
static void note_build(struct note_list *list, const struct cell_verdict *cell)
{
	bool plain = cell->cell->packaged || !strcmp(cell->cell->variant, DEFAULT_VARIANT);

	if (cell->cell->packaged && cell->build_status == STATUS_PASS)
		add_note(list, NOTE_PACKAGED, cell, "perf %s, of %s",
			 cell__version(cell->cell, NULL), image__fact(cell->cell->image, "os"));
	if (cell->built && cell->build->werror_causes->len)
		add_note(list, NOTE_EXPECTED, cell, "for its tests, it was built again with %s",
			 g_strrstr(cell->build->by_hand ?: "", "WERROR=0") ?: "WERROR=0");
	for_each_member(file, text, cell->build->hazards)
		add_note(list, NOTE_RACE, cell, "%s", json_string_value(text));
	if (cell->build->no_reuse)
		add_note(list, NOTE_NO_REUSE, cell, "%s", cell->build->no_reuse);
	for_each_string(option, cell->build->unknown_options)
		add_note(list, NOTE_UNKNOWN_OPTION, cell,
			 "%s: no Makefile reads it, so it has no effect", option);
	for_each_member(feature, reason, cell->build->features_off) {
		if (plain || g_str_has_prefix(json_string_value(reason), FEATURE_TEST))
			add_note(list, NOTE_FEATURE_OFF, cell, "%s: %s", feature,
				 json_string_value(reason));
	}
}

static void note_cell(struct note_list *list, const struct cell_verdict *cell)
{
	note_expectations(list, cell);
	if (!cell->build)
		return;
	if (!cell->cell->build_cell)
		note_build(list, cell);
	if (cell->build->differs && !cell->cell->build_cell)
		add_note(list, NOTE_CACHE_DIFFERS, cell, "%s", cell->build->differs);
	if (cell->test && cell->test->differs)
		add_note(list, NOTE_CACHE_DIFFERS, cell, "%s", cell->test->differs);
	if (cell->build_status == STATUS_SKIP)
		add_note(list, NOTE_NOT_BUILT, cell, "%s", cell->build->reason);
	else if (image__has(cell->cell->image, "lacks") && !cell->cell->build_cell)
		add_note(list, NOTE_LACKS, cell, "%s", image__fact(cell->cell->image, "lacks"));
	if (!cell->test)
		return;
	if (cell->test->guest)
		add_note(list, NOTE_GUEST, cell, "%s: %s", cell->cell->kernel, cell->test->guest);
	if (cell->test->status == STATUS_SKIP)
		add_note(list, NOTE_NOT_TESTED, cell, "%s", cell->test->reason);
	for_each(const struct result, test, cell->test->results) {
		if (test->flaky)
			add_note(list, NOTE_FLAKY, cell, "%s", test->name);
		if (test->kind == RESULT_CHECK && test->status == STATUS_SKIP)
			add_note(list, NOTE_NOT_TESTED, cell, "check %s: %s", test->name,
				 test->reason ?: "");
	}
}

/* Of a whole suite, only the tests that failed are named. */
static void note_repeats(struct note_list *list, const struct cell_verdict *cell,
			 unsigned int repeat)
{
	unsigned int steady = 0;

	for_each(const struct result, test, cell->test->results) {
		unsigned int others = test->tries - test->passes - test->failures;
		g_autofree char *rest = g_strdup_printf(", and gave no verdict in %u", others);

		if (test->passes == repeat && cell->cell->tests == TESTS_ALL)
			steady++;
		else if (result__ran(test))
			add_note(list, NOTE_REPEATED, cell, "%s: failed %u of %u tries%s",
				 test->name, test->failures, test->tries, others ? rest : "");
	}
	if (steady)
		add_note(list, NOTE_REPEATED, cell,
			 "%u tests and checks: each failed 0 of %u tries", steady, repeat);
}

static void note_places(struct note_list *list, const struct image_verdict *image,
			const struct cell_verdict *cell)
{
	g_autoptr(ran_anywhere_t) tests = ran_anywhere__new(image, cell);

	if (!tests) {
		if (cell->test && cell->test->status != STATUS_SKIP &&
		    !cell__runs_natively(cell->cell))
			add_note(list, NOTE_NOT_TESTED, cell,
				 "a cross-built perf gets only a smoke test, under qemu-user");
		return;
	}
	add_note(list, NOTE_RAN_ANYWHERE, cell, "%u of %u: %s", tests->ran,
		 tests->ran + tests->nowhere->len, tests->places);
	for_each(const struct result, test, tests->nowhere)
		add_note(list, NOTE_RAN_NOWHERE, cell, "%s: %s", test->name,
			 test->reason ?: "no reason given");
}

static void note_tests_left(struct note_list *list, const struct run *run,
			    const struct cell_verdict *cell)
{
	g_autofree char *count = tests_left__describe(run);
	g_autofree char *rerun = run__rerun(run);
	g_autofree char *axes = cell__axes(cell->cell, run->plan, false, NULL);

	if (count)
		add_note(list, NOTE_TESTS_LEFT, cell,
			 "%s; to run more, as root in a guest: %s --kernel distro %s", count, rerun,
			 axes);
}

GPtrArray *notes__gather(const struct verdict *verdict)
{
	g_autoptr(GHashTable) by_text = string_table__new(NULL);
	struct note_list list = { sections__new(), by_text };

	for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++)
		sections__add(list.sections, kinds[kind].name, kinds[kind].heading,
			      kind <= NOTE_RAN_ANYWHERE ? WEIGHT_REMARK : WEIGHT_DETAIL);
	for_each(const struct image_verdict, image, verdict->images) {
		compare_twins(&list, image);
		for_each(const struct cell_verdict, cell, image->cells) {
			note_places(&list, image, cell);
			note_cell(&list, cell);
			if (!g_strcmp0(cell->cell->name, verdict->run->plan->bootable))
				note_tests_left(&list, verdict->run, cell);
			if (cell->test && verdict->run->plan->repeat)
				note_repeats(&list, cell, verdict->run->plan->repeat);
		}
	}
	return list.sections;
}
