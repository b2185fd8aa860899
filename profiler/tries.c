#include "profiler/tries.h"

#include "profiler/attempt.h"
#include "profiler/backtrace.h"
#include "profiler/test_command.h"
#include "profiler/test_output.h"
#include "profiler/test_source.h"

#define TRIES_PER_PASS 5
#define SPARE_TRIES 3

bool test_id__covers(const char *id, const struct result *test)
{
	return g_str_has_prefix(test->id, id) && strchr(".", test->id[strlen(id)]);
}

/*
 * A known flaky test gets many tries, and must pass a share of them. If one pass were enough, a bug
 * that makes it fail nine times in ten would go unseen.
 */
static bool has_passed_enough(const struct cell *cell, const struct result *test)
{
	return test->tries <= TRIES_USUAL ||
	       test->passes * TRIES_PER_PASS >= cell__tries(cell, test->name);
}

/*
 * A retry changes the verdict only if it is the last pass that was needed, or it hangs or crashes,
 * or the try before it was too slow to tell, or it brings the evidence that that try lacked: on a
 * busy machine, a watched program may run out of time before it makes the call that is refused.
 */
void tries__add(struct test_session *session, struct result *test, const struct result *result)
{
	bool retry = test->tries;

	test->crashed |= result->crashed;
	if (retry && session->job->plan->repeat) {
		result__add_repeat(test, result);
		return;
	}
	result__add_try(test, result->status, result->output[0]);
	test->flaky = retry && !test->too_slow && result->status == STATUS_PASS &&
		      has_passed_enough(session->job->cell, test);
	if (!retry || test->flaky || test->too_slow || (test->by_evidence && result->by_evidence) ||
	    (result->final && result->status == STATUS_FAIL))
		result__take_verdict(test, result);
	/* In a container, a test that has timed out may only have wanted a CPU. */
	test->final = result->final &&
		      (result->crashed || !session->in_company || job__is_in_guest(session->job));
	test->seconds = retry ? test->seconds : result->seconds;
	if (!retry)
		job__print_failure(session->job, test);
}

/* Add the subtests of the suite @number that perf ran, but did not list. */
static void add_unlisted(GPtrArray *due, const char *number, const GPtrArray *attempts)
{
	for_each(const struct result, row, attempts) {
		bool known = !test_id__covers(number, row);

		for_each(const struct result, test, due)
			known |= test_id__covers(row->id, test);
		if (!known)
			g_ptr_array_add(due, result__new_test(row->id, row->suite, row->name));
	}
}

void tries__run_filter(struct test_session *session, const char *filter, GPtrArray *due, bool whole)
{
	g_autoptr(GPtrArray) command = strings__new(strings__strv(session->command));
	g_autoptr(GPtrArray) attempts = NULL;

	strings__add(command, filter);
	attempts = attempts__run(session, strings__strv(command), due);
	if (whole)
		add_unlisted(due, filter, attempts);
	for_each(struct result, test, due) {
		const struct result *last = NULL;

		for_each(const struct result, attempt, attempts)
			last = test_id__covers(attempt->id, test) ? attempt : last;
		if (last)
			tries__add(session, test, last);
	}
}

void tries__run_test(struct test_session *session, struct result *test)
{
	g_autoptr(GPtrArray) due = g_ptr_array_new();

	g_ptr_array_add(due, test);
	tries__run_filter(session, test_command__filter(test), due, false);
}

/* Nothing that an earlier try has left may help another, except the counts of a coverage cell. */
static void start_afresh(struct job *job)
{
	g_auto(GStrv) names = NULL;

	job__report_panic(job);
	job__find_shortage(job, MEGABYTES_TO_FAIL);
	sandbox__restart(job->sandbox);
	names = job->cell->coverage ? NULL : file__list(job->work);
	for_each_string(name, names) {
		g_autofree char *path = g_build_filename(job->work, name, NULL);

		if (strcmp(name, REFUSALS_PROGRAM) != 0)
			file__remove_tree(path);
	}
}

static void explain_silent_skip(struct test_session *session, struct result *test)
{
	const char *path = test_sources__find(test_session__test_sources(session), test);
	g_autofree char *line = path && test_session__prepare_dir(session) ?
					test_source__skipping_line(session, path) :
					NULL;
	g_autofree char *reason = g_strdup(line) ?: g_strconcat(test->reason, "; see ", path, NULL);

	if (path)
		result__set_verdict(test, STATUS_SKIP, reason);
}

void test_session__add_result(struct test_session *session, struct result *test)
{
	test->other_names = known__other_names(&session->known, test->name);
	g_ptr_array_add(session->job->record->results, test);
}

/* A try with no result, as when QEMU is at fault, does not count; nor does a slow first one. */
static void retry(struct test_session *session, struct result *test)
{
	struct job *job = session->job;
	unsigned int tries = cell__tries(job->cell, test->name);
	bool began_slow = test->too_slow;

	for (unsigned int calls = 1; calls < tries + (session->tests->emulated ? SPARE_TRIES : 0);
	     calls++) {
		if (!test->tries || test->tries >= tries + (began_slow && !test->too_slow) ||
		    test->final || (test->status != STATUS_FAIL && !test->too_slow))
			return;
		sandbox__use_threads(job->sandbox, true);
		start_afresh(job);
		tries__run_test(session, test);
	}
}

static void repeat(struct test_session *session, struct result *test)
{
	struct job *job = session->job;

	for (unsigned int tries = test->tries;
	     tries && tries < job->plan->repeat && sandbox__live(job->sandbox); tries++) {
		start_afresh(job);
		tries__run_test(session, test);
	}
}

static void add_backtrace(struct test_session *session, struct result *test)
{
	g_autoptr(GPtrArray) command = strings__new(strings__strv(session->command));
	struct log *log = session->job->log;

	strings__add(command, test_command__filter(test));
	start_afresh(session->job);
	test_session__prepare_dir(session);
	log__section(log, LOG_KEEP_TEST);
	backtrace__log(session, strings__strv(command), TEST_DIR);
	test->backtrace = log__section(log, LOG_KEEP_TEST);
}

void tries__record(struct test_session *session, const GPtrArray *tests)
{
	struct job *job = session->job;

	for_each(struct result, test, tests) {
		if (!test->tries && session->tests->stopped)
			result__set_verdict(test, STATUS_SKIP, NOT_REACHED);
		else if (!test->tries && !sandbox__live(job->sandbox))
			result__set_verdict(test, STATUS_SKIP, "not run: the step ended first");
		else if (!test->tries)
			result__set_verdict(test, STATUS_ERROR,
					    "perf lists it, but gave no result for it");
		result__state_rate(test);
		if (test->status == STATUS_SKIP && !job->cell->coverage &&
		    g_str_has_prefix(test->reason ?: "", NO_REASON))
			explain_silent_skip(session, test);
		test_session__add_result(session, test);
	}
}

void tries__settle(struct test_session *session, const GPtrArray *tests)
{
	struct job *job = session->job;

	for_each(struct result, test, tests) {
		if (!test->tries && !session->tests->stopped)
			tries__run_test(session, test);
	}
	for_each(struct result, test, tests) {
		(job->plan->repeat ? repeat : retry)(session, test);
		if (test->crashed && !job->cell->coverage)
			add_backtrace(session, test);
		test_job__stop_if_failed(session->tests, test);
	}
	sandbox__use_threads(job->sandbox, false);
}
