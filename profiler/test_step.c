/*
 * The test step. It lists the tests, and calls "perf test" once for each suite, so that whatever
 * one does to perf the others still run. tries.c tries the failures again, attempt.c watches each
 * call, test_output.c judges what each test printed, and checks/ has dm's own checks.
 */
#include "profiler/test_session.h"

#include "coverage/gcov.h"
#include "profiler/attempt.h"
#include "profiler/checks/check.h"
#include "profiler/test_command.h"
#include "profiler/test_source.h"
#include "profiler/testlog.h"
#include "profiler/tries.h"

#define NO_TESTS "perf test ran no test"

/* Fewer suites than this are not worth another container or guest. */
#define SUITES_PER_SANDBOX 5

/* The wanted tests of one suite. */
struct suite {
	char *number; /* NULL unless they are all of its tests, which one call can then run */
	GPtrArray *tests;
	struct last_result last; /* of those together */
	bool taken; /* by a sandbox */
	bool settled; /* its failures have been tried again */
};

struct test_runner {
	struct test_session *session;
	GPtrArray *suites; /* those to be run, in the order of the list */
	GAsyncQueue *waiting; /* those that no sandbox has taken yet */
	int paused; /* set when --fail-fast wants a failure confirmed before more suites begin */
};

/* Run "perf test @word", and return its exit status. */
static int ask(struct test_session *session, const char *word, char **output)
{
	const struct command command = {
		.argv = STRV(PERF_BINARY, "test", word),
		.env = strings__strv(session->env),
		.dir = TEST_DIR,
	};
	struct job *job = session->job;
	int status = sandbox__run(job->sandbox, &command, session->tests->timeout, output);

	if (exit__is_from_outside(status))
		record__set_verdict(job->record, STATUS_ERROR,
				    "perf test %s was ended from outside: %s", word,
				    g_strsignal(status - 128));
	return status;
}

/*
 * If the list were incomplete, nobody would notice the missing tests, so a listing that fails half
 * way fails the step. An old perf has no list, and prints no row.
 */
static GPtrArray *list_tests(struct test_session *session)
{
	struct record *record = session->job->record;
	g_autofree char *output = NULL;
	int status = ask(session, "list", &output);
	GPtrArray *listed = testlog__read_list(output);

	if (record->has_verdict)
		return listed;
	if (status == EXIT_UNKNOWN || status > 128)
		record__set_verdict(record, STATUS_FAIL, "perf test list %s",
				    status > 128 ? "crashed" : "hung");
	else if (status && listed->len)
		record__set_verdict(record, STATUS_FAIL,
				    "perf test list exited with status %d, after %u tests", status,
				    listed->len);
	return listed;
}

static GPtrArray *base_command(struct test_session *session)
{
	g_autofree char *help = NULL;

	ask(session, "-h", &help);
	return test_command__new(help);
}

/* Does a "source:PATTERN" among the cell's names match the file that defines @test? */
static bool is_wanted_by_source(struct test_session *session, const struct result *test)
{
	for_each_string(part, session->job->cell->test_names) {
		GTree *sources = g_str_has_prefix(part, BY_SOURCE) ?
					 test_session__test_sources(session) :
					 NULL;
		const char *path = sources ? test_sources__find(sources, test) : NULL;

		if (path && g_regex_match_simple(part + strlen(BY_SOURCE),
						 g_tree_lookup(sources, path), G_REGEX_CASELESS, 0))
			return true;
	}
	return false;
}

static bool is_wanted_by_file(struct test_session *session, const struct result *test)
{
	for_each_string(part, session->job->cell->test_names) {
		const char *file;

		if (!g_str_has_prefix(part, BY_FILE))
			continue;
		file = test_sources__find(test_session__test_sources(session), test);
		return file && cell__names_exactly(session->job->cell, BY_FILE PERF_DIR "/", file);
	}
	return false;
}

static bool is_wanted(struct test_session *session, const struct result *test)
{
	const struct cell *cell = session->job->cell;
	g_auto(GStrv) other_names = known__other_names(&session->known, test->name);

	test_session__mark_matched(session, test->suite, test->name);
	for_each_string(name, other_names)
		test_session__mark_matched(session, NULL, name);
	if (record__ran(session->tests->followed, test))
		return false;
	return cell__wants(cell, test->suite, test->name) || is_wanted_by_file(session, test) ||
	       (!cell__leaves_out(cell, test->suite, test->name) &&
		is_wanted_by_source(session, test));
}

/* Why known.json says that @test is not to be run here, or NULL. */
static char *reason_not_to_run(const struct test_session *session, const struct result *test)
{
	g_autoptr(GPtrArray) exceptions = known__exceptions(&session->known, test->name);

	for_each(const struct exception, exception, exceptions) {
		g_autofree char *need = exception->needs ?
						needs__describe(&session->needs, exception->needs) :
						NULL;

		if (exception->not_run)
			return g_strconcat(need ?: "", need ? "; " : "",
					   "not run: ", exception->reason, NULL);
	}
	return NULL;
}

static void suite__free(void *data)
{
	struct suite *suite = data;

	g_free(suite->number);
	g_ptr_array_unref(suite->tests);
	g_free(suite);
}

/* This takes @tests, whose results go to the record once they have run. */
static void add_suite(struct test_runner *runner, const char *number, GPtrArray *tests)
{
	struct suite suite = { .tests = tests };

	if (!tests->len) {
		g_ptr_array_unref(tests);
		return;
	}
	suite.number = g_strdup(number);
	array__add_copy(runner->suites, suite);
}

/* Take the first suite from @listed, and plan to run those of its tests that are wanted. */
static void take_suite(struct test_runner *runner, GPtrArray *listed)
{
	const char *first = ((struct result *)listed->pdata[0])->id;
	g_autofree char *number = g_strndup(first, strcspn(first, "."));
	GPtrArray *due = g_ptr_array_new();
	bool whole = true;

	while (listed->len && test_id__covers(number, listed->pdata[0])) {
		struct result *test = g_ptr_array_steal_index(listed, 0);
		g_autofree char *not_run = reason_not_to_run(runner->session, test);

		if (!is_wanted(runner->session, test)) {
			whole = false;
			result__free(test);
		} else if (not_run) {
			whole = false;
			result__set_verdict(test, STATUS_SKIP, not_run);
			test_session__add_result(runner->session, test);
		} else if (test_job__skip_unasked(runner->session->tests, test)) {
			whole = false;
			test_session__add_result(runner->session, test);
		} else {
			g_ptr_array_add(due, test);
		}
	}
	add_suite(runner, whole ? number : NULL, due);
}

/* Give each test of the waiting suites its first try, in the sandbox of @job. */
static void take_suites(struct job *job, void *data)
{
	struct test_runner *runner = data;
	struct test_session session = *runner->session;
	struct suite *suite;

	/* Only a sandbox that works alone is given the job itself, and not a copy. */
	session.in_company = job != session.job;
	session.prepared = session.in_company ? 0 : session.prepared;
	session.job = job;
	while (sandbox__live(job->sandbox) && test_session__prepare_dir(&session) &&
	       !g_atomic_int_get(&runner->paused) &&
	       (suite = g_async_queue_try_pop(runner->waiting))) {
		suite->taken = true;
		if (suite->number)
			tries__run_filter(&session, suite->number, suite->tests, true);
		for_each(struct result, test, suite->tests) {
			if (!suite->number)
				tries__run_test(&session, test);
			if (job__would_stop_at(job, test))
				g_atomic_int_set(&runner->paused, true);
		}
	}
}

/*
 * Most of a container's slow tests sleep, or spin until a time is up, so each slot has two
 * containers. An emulated guest keeps at most one CPU busy, and one with KVM about two. One more
 * guest uses the time that they wait. On the host, tests share probes and counters. With --repeat
 * every try counts, so none may fail for the company that it keeps.
 */
static unsigned int count_sandboxes(const struct test_runner *runner)
{
	const struct job *job = runner->session->job;
	unsigned int sandboxes = job->slots * 2;

	if (job->cell->on_host || job->plan->repeat)
		return 1;
	if (job__is_in_guest(job))
		sandboxes = job->slots / (runner->session->tests->emulated ? 1 : 2) + 1;
	return MIN(sandboxes,
		   (unsigned int)g_async_queue_length(runner->waiting) / SUITES_PER_SANDBOX);
}

/* perf lists its shell tests last, and they are the slow ones. */
static int compare_urgency(const void *a, const void *b, void *side_by_side)
{
	const struct suite *left = a, *right = b;
	const struct result *left_test = left->tests->pdata[0];
	const struct result *right_test = right->tests->pdata[0];

	if (left->last.failed != right->last.failed)
		return left->last.failed ? -1 : 1;
	if (!side_by_side)
		return strverscmp(left_test->id, right_test->id);
	if (left->last.seconds != right->last.seconds)
		return left->last.seconds > right->last.seconds ? -1 : 1;
	return strverscmp(right_test->id, left_test->id);
}

/* What failed last time goes first. Then the slowest do, so that all sandboxes end together. */
static void queue_suites(struct test_runner *runner)
{
	for_each(struct suite, suite, runner->suites) {
		for_each(const struct result, test, suite->tests) {
			struct last_result last =
				last_results__find(runner->session->tests->last_results, test);

			suite->last.failed |= last.failed;
			suite->last.seconds += last.seconds;
		}
		g_async_queue_push(runner->waiting, suite);
	}
	g_async_queue_sort(runner->waiting, compare_urgency,
			   GINT_TO_POINTER(count_sandboxes(runner) > 1));
}

static int compare_ids(const void *a, const void *b)
{
	return strverscmp((*(struct result *const *)a)->id, (*(struct result *const *)b)->id);
}

/*
 * Give the waiting suites their first tries side by side, and then try their failures again alone.
 * Returns true if that was cut short for a failure which has not been confirmed.
 */
static bool run_round(struct test_runner *runner)
{
	g_autoptr(GPtrArray) tests = g_ptr_array_new();

	runner->paused = false;
	test_job__run_in_sandboxes(runner->session->tests, count_sandboxes(runner), take_suites,
				   runner);
	for_each(struct suite, suite, runner->suites) {
		if (suite->settled || (runner->paused && !suite->taken))
			continue;
		suite->settled = true;
		g_ptr_array_extend(tests, suite->tests, NULL, NULL);
	}
	tries__settle(runner->session, tests);
	return runner->paused && !runner->session->tests->stopped;
}

static void run_suites(struct test_runner *runner)
{
	queue_suites(runner);
	while (run_round(runner))
		continue;
	for_each(const struct suite, suite, runner->suites)
		tries__record(runner->session, suite->tests);
	g_ptr_array_sort(runner->session->job->record->results, compare_ids);
}

/* For a perf that has no list of its tests. */
static void run_unlisted(struct test_session *session)
{
	g_autoptr(GPtrArray) attempts =
		attempts__run(session, strings__strv(session->command), NULL);
	g_autoptr(GPtrArray) tests = g_ptr_array_new();

	if (!attempts->len && !session->job->record->has_verdict &&
	    sandbox__live(session->job->sandbox))
		record__set_verdict(session->job->record, STATUS_FAIL, NO_TESTS);
	for_each(const struct result, attempt, attempts) {
		struct result *test;

		if (!is_wanted(session, attempt))
			continue;
		test = result__new_test(attempt->id, attempt->suite, attempt->name);
		tries__add(session, test, attempt);
		g_ptr_array_add(tests, test);
	}
	tries__settle(session, tests);
	tries__record(session, tests);
}

/* The same binary has the same tests, so those of the cached step are the list. */
static void plan_what_is_not_cached(struct test_runner *runner)
{
	record__add_hazards(runner->session->job->record, runner->session->tests->cached->hazards);
	for_each(const struct result, old, runner->session->tests->cached->results) {
		struct result *test;
		GPtrArray *due;

		if (old->kind != RESULT_TEST || test_job__reuse_result(runner->session->tests, old))
			continue;
		test = result__new_test(old->id, old->suite, old->name);
		if (test_job__skip_unasked(runner->session->tests, test)) {
			test_session__add_result(runner->session, test);
			continue;
		}
		due = g_ptr_array_new();
		g_ptr_array_add(due, test);
		add_suite(runner, NULL, due);
	}
}

static void plan_from_list(struct test_runner *runner)
{
	g_autoptr(GPtrArray) listed = list_tests(runner->session);

	if (!listed->len)
		run_unlisted(runner->session);
	while (listed->len)
		take_suite(runner, listed);
}

static void run_perf_tests(struct test_session *session)
{
	g_autoptr(GPtrArray) command = base_command(session);
	g_autoptr(GPtrArray) suites = g_ptr_array_new_with_free_func(suite__free);
	g_autoptr(GAsyncQueue) waiting = g_async_queue_new();
	struct test_runner runner = {
		.session = session,
		.suites = suites,
		.waiting = waiting,
	};

	session->command = command;
	if (session->tests->cached)
		plan_what_is_not_cached(&runner);
	else
		plan_from_list(&runner);
	run_suites(&runner);
}

static bool ran_every_test(const struct record *record)
{
	if (!record)
		return false;
	for_each(const struct result, test, record->results) {
		if (test->kind == RESULT_TEST && !result__ran(test))
			return false;
	}
	return record__count(record, RESULT_TEST);
}

/* A step in which no test or check ran must not pass. */
static bool has_tested(const struct test_job *tests)
{
	const struct job *job = tests->job;
	const struct cell *cell = job->cell;
	struct record *record = job->record;
	bool none_left = ran_every_test(tests->followed);
	g_autofree char *wanted = cell->test_names ? g_strjoinv(",", cell->test_names) : NULL;
	enum status worst = STATUS_SKIP;

	for_each(const struct result, test, record->results)
		worst = MAX(worst, test->status);
	if (none_left && !record->results->len)
		record__set_verdict(record, STATUS_SKIP,
				    "the container left no test for it to run");
	else if (cell->tests == TESTS_ALL && cell__runs_natively(cell) && !none_left &&
		 !record__count(record, RESULT_TEST))
		record__set_verdict(record, STATUS_FAIL, NO_TESTS);
	else if (!record->results->len &&
		 text__matches_any(STRV(BY_SUITE "*", BY_FILE "*"), wanted ?: ""))
		record__set_verdict(record, STATUS_SKIP,
				    "none of the chosen tests is left to run here");
	else if (!record->results->len)
		record__set_verdict(record, STATUS_ERROR, NO_TEST_MATCHES "\"%s\" in its name",
				    wanted);
	else if (worst == STATUS_SKIP)
		record__set_verdict(record, STATUS_SKIP, "every test and check was skipped");
	return !record->has_verdict;
}

static void test_native(struct test_session *session)
{
	struct job *job = session->job;
	g_autofree char *cc = image__program(job->cell->image, job->cell->compiler);
	g_autoptr(GError) error = NULL;

	needs__read_features(&session->needs, session->tests->built->features);
	if (!needs__measure(&session->needs, session->tests, cc, &error) ||
	    !known__load(&session->known, job, &session->needs, &error)) {
		job__set_error(job, error);
		return;
	}
	job->record->lacks = needs__list_lacks(&session->needs);
	if (job->cell->coverage &&
	    !gcov__prepare(job->sandbox, job->work, job->plan->changed_lines, &error)) {
		job__set_error(job, error);
		return;
	}
	if (job->cell->tests != TESTS_SMOKE)
		session->needs.tools = tools__measure(session);
	if (session->needs.tools && test_session__prepare_dir(session))
		run_perf_tests(session);
	checks__run(session);
	if (session->unmatched->len > 0)
		job->record->unmatched = g_strdupv((char **)session->unmatched->pdata);
}

/* Counters change how tests behave, so the counts take the place of their results. */
static bool count_lines(struct job *job)
{
	g_autoptr(GError) error = NULL;

	g_ptr_array_set_size(job->record->results, 0);
	job->record->line_counts =
		gcov__count(job->sandbox, job->work, job->plan->changed_lines, &error);
	if (error)
		job__set_error(job, error);
	return !error;
}

bool perf__test(struct test_job *tests)
{
	struct job *job = tests->job;
	const struct cell *cell = job->cell;
	g_autoptr(GPtrArray) env = test_command__environment(cell);
	g_autoptr(GPtrArray) unmatched = strings__new(
		const_strv(tests->cached ? tests->cached->unmatched : cell->test_names));
	struct test_session session = {
		.tests = tests, .job = job, .env = env, .unmatched = unmatched
	};
	struct record *record = job->record;

	if (cell->is_build_test && !record->binary)
		record__set_verdict(record, STATUS_SKIP,
				    "the variant builds no perf binary to test");
	else if (cell__runs_natively(cell))
		test_native(&session);
	else if (image__has(cell->image, "emulator"))
		checks__run(&session);
	else
		record__set_verdict(
			record, STATUS_SKIP,
			"this host cannot run a perf for %s, and the image has no qemu-user that can",
			image__fact(cell->image, "target"));
	needs__clear(&session.needs);
	known__clear(&session.known);
	g_clear_pointer(&session.test_sources, g_tree_unref);
	return !record->has_verdict && sandbox__live(job->sandbox) &&
	       (cell->coverage ? count_lines(job) : has_tested(tests));
}
