#include "history/comparison.h"

#include "history/flaky.h"
#include "history/history.h"
#include "history/input_diff.h"
#include "history/symptom.h"

static const struct {
	const char *name, *heading, *one, *many;
} kinds[CHANGE_KINDS] = {
	[CHANGE_FAILURE] = { "new-failure", "New failures", "new failure", "new failures" },
	[CHANGE_RATE] = { "fails-more-often", "Tests that failed rarely, and now mostly fail",
			  "test that fails more often", "tests that fail more often" },
	[CHANGE_SKIP] = { "now-skipped", "Passed, and now skipped", "new skip", "new skips" },
	[CHANGE_VANISHED] = { "vanished", "Tests that vanished", "vanished test",
			      "vanished tests" },
	[CHANGE_HAZARD] = { "new-hazard", "New races of the build, and new reports of a sanitizer",
			    "new hazard", "new hazards" },
	[CHANGE_COMMAND] = { "broken-command", "Commands that broke", "broken command",
			     "broken commands" },
	[CHANGE_FEATURE] = { "lost-feature", "Lost features", "lost feature", "lost features" },
	[CHANGE_ERROR] = { "not-compared", "Not compared, for an error of the machine", "error",
			   "errors" },
	[CHANGE_MENDED] = { "mended", "Mended", "mended", "mended" },
	[CHANGE_FAIL_TO_SKIP] = { "failure-now-skipped",
				  "A FAIL became a Skip, so it is not known to be mended",
				  "FAIL that became a Skip", "FAILs that became Skips" },
	[CHANGE_OLD] = { "old-failure", "Failures that were there before", "old failure",
			 "old failures" },
	[CHANGE_BEHAVIOUR] = { "behaviour", "Commands that behave differently, perhaps as intended",
			       "change of behaviour", "changes of behaviour" },
	[CHANGE_WARNING] = { "new-warning", "New warnings", "new warning", "new warnings" },
	[CHANGE_SIZE] = { "size", "Binary size", "change of size", "changes of size" },
	[CHANGE_TIME] = { "time", "Clean-build time", "change of time", "changes of time" },
	[CHANGE_FLAKY] = { "flaky", "Flaky tests, over recent runs", "flaky test", "flaky tests" },
};

static void change__free(void *data)
{
	struct change *change = data;

	g_ptr_array_unref(change->cells);
	g_free(change->text);
	g_free(change->only);
	g_free(change->why_new);
	g_clear_pointer(&change->details, g_ptr_array_unref);
	g_free(change);
}

const char *change_kind__name(enum change_kind kind)
{
	return kinds[kind].name;
}

const char *change_kind__heading(enum change_kind kind)
{
	return kinds[kind].heading;
}

static void add_flaky_tests(struct comparison *comparison)
{
	g_autoptr(GPtrArray) tests = flaky_tests__find(comparison->run, comparison->history);

	for_each(const struct flaky_test, test, tests) {
		struct change change = {
			.kind = CHANGE_FLAKY,
			.text = g_strdup_printf(
				"%s: flaky in %u of %u runs; it failed %u of %u tries", test->name,
				test->flaky_runs, test->runs, test->tries.failed, test->tries.all),
			.is_past = !test->is_flaky_now,
			.cells = g_ptr_array_ref(test->cells),
		};

		array__add_copy(comparison->changes, change);
	}
}

/* @compared is one cell of a run's behaviour. */
static void add_differences(struct comparison *comparison, const json_t *compared)
{
	const struct cell_summary *cell =
		summary__cell(comparison->run, json__string(compared, "cell") ?: "");
	g_autofree char *against = json__line(compared, "against");
	g_autofree char *problem = json__line(compared, "problem");
	json_t *differences = json_object_get(compared, "differences");
	struct change change = { .kind = CHANGE_ERROR };

	if (!cell || !against)
		return;
	if (problem) {
		change.text = g_strconcat("no commands were compared: ", problem, NULL);
		change.cells = strings__new(STRV(cell->cell));
		array__add_copy(comparison->changes, change);
	}
	for_each_json(json, differences) {
		g_autoptr(difference_t) difference = difference__from_json(json);

		if (!difference)
			continue;
		change.kind = difference__regresses(difference) ? CHANGE_COMMAND : CHANGE_BEHAVIOUR;
		change.text = difference__describe(difference);
		change.cells = strings__new(STRV(cell->cell));
		change.details = strings__new(NULL);
		if (difference->kind == DIFFERENCE_OLD_CRASH)
			change.kind = CHANGE_OLD;
		else
			g_ptr_array_extend_and_steal(change.details, difference__lines(difference));
		strings__printf(change.details, "against run %s", against);
		array__add_copy(comparison->changes, change);
	}
}

#define SIZE_FRACTION 0.01
#define TIME_FACTOR 1.5
#define TIME_SECONDS 10
#define SANITIZER_RUNS 30

/* The comparing of one cell. */
struct cell_diff {
	struct comparison *comparison;
	GHashTable *groups; /* what cells must share to be in one change: that change */
	const struct cell_summary *is;
};

/* It takes the strings of @change. */
static void add(const struct cell_diff *diff, struct change change, const char *group,
		const struct cell_summary *was)
{
	struct change *shared;
	char *key;

	if (was) {
		change.was = was->run;
		change.inputs = input_diff__compare(&diff->comparison->inputs, was, diff->is);
	}
	key = g_strdup_printf("%d %p %p %u %p %p %s\n%s", change.kind, change.was, change.skipped,
			      change.inputs, change.since, change.good, change.why_new ?: "",
			      group ?: change.text);
	shared = g_hash_table_lookup(diff->groups, key);
	if (shared) {
		g_free(change.text);
		g_free(change.why_new);
		g_free(key);
	} else {
		change.cells = strings__new(NULL);
		shared = g_memdup2(&change, sizeof(change));
		g_hash_table_insert(diff->groups, key, shared);
		g_ptr_array_add(diff->comparison->changes, shared);
	}
	if (!shared->cells->len ||
	    strcmp(shared->cells->pdata[shared->cells->len - 1], diff->is->cell) != 0)
		strings__add(shared->cells, diff->is->cell);
}

#define for_each_previous(was, diff)    \
	for (unsigned int was##_at = 0; \
	     (was = history__previous((diff)->comparison->history, (diff)->is->cell, &was##_at));)

static enum status status_in(const struct cell_summary *cell_summary, const struct symptom *symptom)
{
	const struct result_summary *result =
		cell_summary__find(cell_summary, symptom->result->key);

	return result ? result->status : STATUS_PASS;
}

/*
 * The latest previous result that shows whether the cell had @symptom, or NULL. A skipped test says
 * nothing about a failure.
 */
static const struct cell_summary *latest_known(const struct cell_diff *diff,
					       const struct symptom *symptom)
{
	const struct cell_summary *was, *skipped = NULL;
	double chance = 1;

	for_each_previous(was, diff) {
		if (symptom__in(symptom, was) == PRESENCE_UNKNOWN ||
		    symptom__may_hide(symptom, was, &chance))
			continue;
		if (symptom->loss || status_in(was, symptom) != STATUS_SKIP)
			return was;
		skipped = skipped ?: was;
	}
	return skipped;
}

/* The latest previous result in which the test of @symptom has a verdict, if that is @status. */
static const struct cell_summary *previous_with(const struct cell_diff *diff,
						const struct symptom *symptom, enum status status)
{
	const struct cell_summary *was;

	for_each_previous(was, diff) {
		const struct result_summary *result = cell_summary__find(was, symptom->result->key);

		if (result && result->status != STATUS_ERROR)
			return result->kind >= RESULT_TEST && result->status == status ? was : NULL;
	}
	return NULL;
}

/* A run in which a test was skipped, or failed for another reason, was not a good one. */
static void find_first_failure(const struct cell_diff *diff, struct change *change,
			       const struct cell_summary *previous)
{
	const struct symptom *symptom = &change->symptom;
	const struct cell_summary *was;
	bool unbroken = true;
	double chance = 1;

	change->since = diff->is->run;
	for (unsigned int at = 0;
	     (was = history__next(diff->comparison->history, diff->is->cell, &at));) {
		enum presence presence = symptom__in(symptom, was);

		if (symptom__may_hide(symptom, was, &chance))
			continue;
		if (presence == PRESENCE_NO && status_in(was, symptom) == STATUS_PASS)
			break;
		unbroken &= presence != PRESENCE_NO || status_in(was, symptom) == STATUS_SKIP;
		if (presence == PRESENCE_YES && unbroken)
			change->since = was->run;
	}
	was = was ?: previous; /* which may be of another history */
	if (was && symptom__in(symptom, was) == PRESENCE_NO &&
	    status_in(was, symptom) == STATUS_PASS)
		change->good = was->run;
}

static bool only_errors_before(const struct cell_diff *diff, const struct symptom *symptom)
{
	const struct cell_summary *was;
	bool any = false;

	for_each_previous(was, diff) {
		if (!symptom__hidden_by_error(symptom, was))
			return false;
		any = true;
	}
	return any;
}

/* Returns whether that is a regression. @was is the previous result. */
static bool judge_rate(const struct cell_diff *diff, const struct result_summary *result,
		       const struct cell_summary *was)
{
	struct tries before, now;

	if (!flaky__got_worse(diff->is, result, diff->comparison->history, &before, &now))
		return false;
	add(diff,
	    (struct change){ .kind = CHANGE_RATE,
			     .text = g_strdup_printf(
				     "%s: it failed %u of %u tries before, and now %u of %u",
				     result->name, before.failed, before.all, now.failed, now.all),
			     .symptom = { .seen = diff->is, .result = result } },
	    NULL, was);
	return true;
}

/* The length of the longest start of the cell's @name, in whole parts, that a cell of @run has. */
static size_t longest_known_start(const struct summary *run, const char *name)
{
	size_t longest = 0;

	for (unsigned int i = 0; run && i < run->cell_list->len; i++) {
		const char *other = summary__cell_at(run, i)->cell;

		for (size_t at = 0; name[at] && name[at] == other[at]; at++) {
			if (name[at] == '/')
				longest = MAX(longest, at + 1);
		}
	}
	return longest;
}

/* Why no earlier result shows whether the cell had the failure of @result. */
static char *explain_new(const struct cell_diff *diff, const struct result_summary *result)
{
	const char *name = diff->is->cell;
	const struct cell_summary *was =
		history__previous(diff->comparison->history, name, &(unsigned int){ 0 });
	const char *part =
		name + longest_known_start(history__at(diff->comparison->history, 0), name);

	if (!was && strchr(part, '@'))
		return g_strdup_printf("tests did not run under %s before", strchr(part, '@') + 1);
	if (!was)
		return g_strdup_printf("%.*s was not built before", (int)strcspn(part, "/"), part);
	if (was->build == STATUS_SKIP)
		return g_strdup("this build was skipped before");
	if (was->build != STATUS_PASS)
		return g_strdup("the build stopped at another failure before");
	return g_strdup_printf("this %s was not run before",
			       result_kind__name(result->kind) ?: "step");
}

static void judge_failure(const struct cell_diff *diff, const struct result_summary *result)
{
	struct change change = {
		.kind = CHANGE_FAILURE,
		.symptom = { .seen = diff->is, .result = result, .loss = false },
	};
	const struct cell_summary *was = latest_known(diff, &change.symptom);
	bool old = was && symptom__in(&change.symptom, was) == PRESENCE_YES;
	const struct cell_summary *skipped = previous_with(diff, &change.symptom, STATUS_SKIP);
	g_autofree char *group = g_strconcat(result->group, "\n", result->gist, NULL);

	if (result->kind == RESULT_WARNING) {
		if (was && !old)
			add(diff,
			    (struct change){ .kind = CHANGE_WARNING,
					     .text = g_strdup(result->name) },
			    result->group, was);
		return;
	}
	/* One that failed every try last time was new then, whatever its rate now shows. */
	if (old && result->kind >= RESULT_TEST && cell_summary__find(was, result->key)->passes &&
	    judge_rate(diff, result, was))
		return;
	change.text = symptom__describe(&change.symptom, diff->is);
	change.skipped = skipped ? skipped->run : NULL;
	if (!was && only_errors_before(diff, &change.symptom)) {
		change.kind = CHANGE_ERROR;
		text__set(&change.text,
			  g_strconcat(change.text, " (the run before had an error here)", NULL));
	} else {
		change.kind = old ? CHANGE_OLD : CHANGE_FAILURE;
		change.why_new = was ? NULL : explain_new(diff, result);
		find_first_failure(diff, &change, was);
	}
	add(diff, change, group, old ? NULL : was);
}

/* Tests do not take the same paths each time, so a sanitizer's report may come and go. */
static void judge_hazard(const struct cell_diff *diff, const struct result_summary *result)
{
	const struct symptom symptom = { .seen = diff->is, .result = result };
	unsigned int left = result->kind == RESULT_SANITIZER ? SANITIZER_RUNS : 1;
	const struct cell_summary *was, *latest = NULL;

	for_each_previous(was, diff) {
		enum presence presence = symptom__in(&symptom, was);

		if (presence == PRESENCE_YES)
			return;
		if (presence == PRESENCE_UNKNOWN)
			continue;
		latest = latest ?: was;
		if (!--left)
			break;
	}
	if (latest)
		add(diff,
		    (struct change){ .kind = CHANGE_HAZARD,
				     .text = g_strdup(result->name),
				     .symptom = symptom },
		    result->group, latest);
}

static void add_loss(const struct cell_diff *diff, const struct symptom *symptom,
		     const struct cell_summary *was)
{
	struct change change = {
		.kind = cell_summary__find(diff->is, symptom->result->key) ? CHANGE_SKIP :
									     CHANGE_VANISHED,
		.text = symptom__describe(symptom, diff->is),
		.symptom = *symptom,
	};

	if (symptom->result->kind == RESULT_FEATURE)
		change.kind = CHANGE_FEATURE;
	add(diff, change, NULL, was);
}

static void judge_result(const struct cell_diff *diff, const struct result_summary *result)
{
	struct symptom symptom = {
		.seen = diff->is,
		.result = result,
		.loss = result->status == STATUS_SKIP,
	};
	const struct cell_summary *was = symptom.loss ? latest_known(diff, &symptom) : NULL;
	const struct cell_summary *failed =
		symptom.loss ? previous_with(diff, &symptom, STATUS_FAIL) : NULL;

	if (failed)
		add(diff,
		    (struct change){ .kind = CHANGE_FAIL_TO_SKIP,
				     .text = symptom__describe(&symptom, diff->is) },
		    NULL, failed);
	if (was && symptom__in(&symptom, was) == PRESENCE_NO)
		add_loss(diff, &symptom, was);
	else if (result->status == STATUS_FAIL && result_kind__is_hazard(result->kind))
		judge_hazard(diff, result);
	else if (result->status == STATUS_FAIL && !result->expected)
		judge_failure(diff, result);
	else if (result->status == STATUS_PASS && result->failures)
		judge_rate(diff, result, latest_known(diff, &symptom));
	else if (result->status == STATUS_ERROR)
		add(diff,
		    (struct change){ .kind = CHANGE_ERROR,
				     .text = symptom__describe(&symptom, diff->is) },
		    NULL, NULL);
}

/* A guest leaves out the tests that its build's container has run. */
static bool ran_in_container(const struct cell_diff *diff, const struct result_summary *old)
{
	const char *kernel = strrchr(diff->is->cell, '@');
	g_autofree char *name = kernel ? g_strndup(diff->is->cell, kernel - diff->is->cell) : NULL;
	const struct cell_summary *container = name ? summary__cell(diff->is->run, name) : NULL;
	const struct result_summary *same =
		container ? cell_summary__find(container, old->key) : NULL;

	return same && old->kind >= RESULT_TEST && same->status != STATUS_SKIP;
}

/* Does the test @old still run, though in another suite or place, or under another name? */
static bool has_moved(const struct cell_diff *diff, const struct cell_summary *was,
		      const struct result_summary *old)
{
	g_autofree char *name = g_strconcat("\n", old->name, "\n", NULL);

	for_each_result(result, diff->is) {
		if (old->kind == RESULT_TEST && result->status != STATUS_SKIP &&
		    !cell_summary__find(was, result->key) &&
		    (!strcmp(result->name, old->name) || strstr(result->other_names, name)))
			return true;
	}
	return ran_in_container(diff, old);
}

/* A failure that became a skip is not fixed, and a failing test that vanished is a regression. */
static void judge_old_result(const struct cell_diff *diff, const struct cell_summary *was,
			     const struct result_summary *old)
{
	const struct result_summary *now = cell_summary__find(diff->is, old->key);
	bool failed = old->status == STATUS_FAIL;
	struct symptom symptom = { .seen = was, .result = old, .loss = !failed };
	enum presence presence;

	if (old->kind == RESULT_WARNING || result_kind__is_hazard(old->kind) ||
	    (!failed && old->status != STATUS_PASS) ||
	    (now && !(failed && now->status == STATUS_PASS)))
		return;
	presence = symptom__in(&symptom, diff->is);
	if (presence == PRESENCE_UNKNOWN || latest_known(diff, &symptom) != was ||
	    (!now && has_moved(diff, was, old)))
		return;
	if (!now && old->kind != RESULT_CAUSE)
		add_loss(diff, &(struct symptom){ .seen = was, .result = old, .loss = true }, was);
	else if (!old->expected && !symptom__may_hide(&symptom, diff->is, &(double){ 1 }))
		add(diff,
		    (struct change){ .kind = CHANGE_MENDED,
				     .text = symptom__describe(&symptom, was) },
		    old->group, was);
}

static void judge_size(const struct cell_diff *diff)
{
	double is = (double)diff->is->size;
	const struct cell_summary *was;

	for_each_previous(was, diff) {
		if (was->size)
			break;
	}
	if (was && fabs(is / (double)was->size - 1) >= SIZE_FRACTION)
		add(diff,
		    (struct change){ .kind = CHANGE_SIZE,
				     .text = g_strdup_printf("%.1f kB -> %.1f kB (%+.1f%%)",
							     (double)was->size / 1e3, is / 1e3,
							     100 * (is / (double)was->size - 1)) },
		    NULL, was);
}

/* Times are comparable only with the same number of slots on the same host. */
static void judge_time(const struct cell_diff *diff)
{
	double is = diff->is->clean_seconds;
	const struct cell_summary *was;

	for_each_previous(was, diff) {
		if (was->clean_seconds > 0 && was->slots == diff->is->slots &&
		    !strcmp(was->host, diff->is->host))
			break;
	}
	if (was && fabs(is - was->clean_seconds) >= TIME_SECONDS &&
	    MAX(is, was->clean_seconds) >= TIME_FACTOR * MIN(is, was->clean_seconds))
		add(diff,
		    (struct change){
			    .kind = CHANGE_TIME,
			    .text = g_strdup_printf("%.0f s -> %.0f s", was->clean_seconds, is) },
		    NULL, was);
}

static void judge_cell(const struct cell_diff *diff)
{
	struct comparison *comparison = diff->comparison;
	const struct cell_summary *was, *is = diff->is;
	bool first = true;

	for_each_result(result, is)
		judge_result(diff, result);
	for_each_previous(was, diff) {
		if (first && !g_ptr_array_find(comparison->against, was->run, NULL))
			g_ptr_array_add(comparison->against, (void *)was->run);
		if (first)
			input_diff__compare(&comparison->inputs, was, is);
		first = false;
		for_each_result(result, was)
			judge_old_result(diff, was, result);
		if (was->build == STATUS_PASS &&
		    (is->test != STATUS_PASS || cell_summary__covers(was, is)))
			break;
	}
	if (is->size)
		judge_size(diff);
	if (is->clean_seconds > 0)
		judge_time(diff);
}

static int compare_kinds(const void *a, const void *b)
{
	return (int)(*(struct change *const *)a)->kind - (int)(*(struct change *const *)b)->kind;
}

struct comparison *comparison__new(const struct plan *plan, const struct summary *run,
				   struct history *history)
{
	struct comparison *comparison = g_new(struct comparison, 1);
	g_autoptr(GHashTable) groups = string_table__new(NULL);
	g_autoptr(json_t) behaviour = json_loads(run->behaviour, 0, NULL);

	*comparison = (struct comparison){
		.run = run,
		.history = history,
		.changes = g_ptr_array_new_with_free_func(change__free),
		.against = g_ptr_array_new(),
		.problem = plan->problem,
		.status = plan->problem ? STATUS_ERROR : STATUS_PASS,
	};
	input_diff__init(&comparison->inputs, plan);
	for (unsigned int i = 0; i < run->cell_list->len; i++)
		judge_cell(&(struct cell_diff){ .comparison = comparison,
						.groups = groups,
						.is = summary__cell_at(run, i) });
	add_flaky_tests(comparison);
	for (size_t i = 0; i < json_array_size(behaviour); i++)
		add_differences(comparison, json_array_get(behaviour, i));
	g_ptr_array_sort(comparison->changes, compare_kinds); /* which is stable */
	for_each(struct change, change, comparison->changes) {
		if (change->symptom.result &&
		    (change->kind == CHANGE_FAILURE || change->kind == CHANGE_OLD ||
		     change->kind == CHANGE_SKIP))
			change->only = common_factor(plan, run, &change->symptom);
		if (change->kind <= CHANGE_ERROR)
			comparison->status =
				MAX(comparison->status,
				    change->kind == CHANGE_ERROR ? STATUS_ERROR : STATUS_FAIL);
	}
	return comparison;
}

void comparison__free(struct comparison *comparison)
{
	if (!comparison)
		return;
	g_ptr_array_unref(comparison->changes);
	g_ptr_array_unref(comparison->against);
	input_diff__clear(&comparison->inputs);
	g_free(comparison);
}

void comparison__note(const struct comparison *comparison, struct summary *run)
{
	run->is_compared = true;
	if (!comparison->against->len || run->gate)
		return;
	run->has_nothing_new = comparison->status == STATUS_PASS;
	for_each(const struct change, change, comparison->changes)
		run->regressions += change_kind__regresses(change->kind);
}

char *comparison__count(const struct comparison *comparison, enum change_kind kind)
{
	unsigned int count = 0;

	for_each(const struct change, change, comparison->changes)
		count += change->kind == kind && !change->is_past;
	if (!count)
		return NULL;
	return g_strdup_printf("%u %s", count, count == 1 ? kinds[kind].one : kinds[kind].many);
}

char *comparison__counts(const struct comparison *comparison)
{
	g_autoptr(GPtrArray) parts =
		strings__new(STRV(comparison->status == STATUS_FAIL ? NULL : "no regression"));

	for (enum change_kind kind = 0; kind < CHANGE_KINDS; kind++) {
		g_autofree char *part = comparison__count(comparison, kind);

		strings__add(parts, part);
	}
	return strings__join(parts, ", ");
}

char *comparison__headline(const struct comparison *comparison)
{
	const GPtrArray *runs = comparison->against;
	g_autofree char *counts = comparison__counts(comparison);

	if (comparison->problem)
		return g_strconcat("dm did not run: ", comparison->problem, NULL);
	if (!runs->len)
		return g_strdup("No cell of this run has an earlier result.");
	if (runs->len == 1)
		return g_strdup_printf("Against run %s: %s.",
				       ((struct summary *)runs->pdata[0])->id, counts);
	return g_strdup_printf("Against %u earlier runs: %s.", runs->len, counts);
}
