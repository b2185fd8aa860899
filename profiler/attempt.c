#include "profiler/attempt.h"

#include "log/sanitizer.h"
#include "profiler/refusals.h"
#include "profiler/test_command.h"
#include "profiler/test_output.h"
#include "profiler/testlog.h"

/* How long perf gets to report on a test that has been killed. */
#define GRACE_SECONDS 3

/* A failure that has become a Skip, for as long as no evidence is lacking. */
struct excuse {
	struct result *attempt;
	struct claim claim;
	char *failure; /* its reason without the excuse */
};

struct watch {
	struct test_session *session;
	GPtrArray *attempts;
	GArray *excuses;
	struct test_output output;
	gint64 since; /* the last verdict, or the start */
	unsigned int kills; /* since then */
	unsigned int samples; /* of the load, since then */
	bool panicked;
	bool shown_failure; /* by perf, whatever dm has made of it */
};

/*
 * An emulated test that runs out of time is slow, rather than hung, if it was busy to the end and
 * still getting from one command to the next, and nothing had gone wrong.
 */
static bool is_too_slow(const struct watch *watch)
{
	const struct test_session *session = watch->session;

	return session->tests->emulated && sandbox__made_progress(session->job->sandbox) &&
	       !test_output__shows_fault(&watch->output, &watch->session->needs);
}

static void skip_as_too_slow(const struct watch *watch, struct result *attempt)
{
	g_autofree char *need = needs__describe(&watch->session->needs, NEED(SPEED));
	g_autofree char *reason = g_strdup_printf("it was still at work after %u s; %s",
						  watch->session->tests->timeout, need);

	result__set_verdict(attempt, STATUS_SKIP, reason);
	attempt->too_slow = true;
}

static bool may_crash(const GPtrArray *exceptions)
{
	for_each(const struct exception, exception, exceptions) {
		if (exception->crashes)
			return true;
	}
	return false;
}

static void judge_output(struct watch *watch, struct result *attempt, enum status status,
			 const char *reason)
{
	g_autoptr(GPtrArray) exceptions = known__exceptions(&watch->session->known, attempt->name);
	struct excuse excuse = { .attempt = attempt };
	struct result plain = { 0 };

	excuse.claim = test_output__judge(&watch->output, attempt, status, reason,
					  &watch->session->needs, exceptions);
	/* Tests kill their own workloads, and the shell reports that as it does a crash. */
	attempt->final =
		attempt->crashed && !may_crash(exceptions) && !strstr(attempt->reason, " Killed");
	if (!excuse.claim.needs || watch->session->job->cell->coverage)
		return;
	test_output__judge(&watch->output, &plain, status, reason, &(struct needs){ 0 },
			   exceptions);
	excuse.failure = plain.reason;
	g_array_append_val(watch->excuses, excuse);
}

/* @argv ends with the filter, if it @has_filter. */
static void confirm_excuse(const struct watch *watch, const struct excuse *excuse,
			   const char *const *argv, bool has_filter)
{
	g_autoptr(GPtrArray) command = strings__new(argv);
	g_autofree char *unexplained = NULL;
	g_autofree char *reason = NULL;

	if (has_filter)
		g_ptr_array_remove_index(command, command->len - 1);
	strings__add(command, test_command__filter(excuse->attempt));
	switch (refusals__confirm(watch->session, strings__strv(command), excuse->claim.needs,
				  &unexplained)) {
	case EVIDENCE_SEEN:
		excuse->attempt->by_evidence = !unexplained || !excuse->claim.is_last;
		if (excuse->attempt->by_evidence)
			break;
		reason = g_strconcat(unexplained,
				     " failed without a word, after an earlier step was refused",
				     NULL);
		result__set_verdict(excuse->attempt, STATUS_FAIL, reason);
		break;
	case EVIDENCE_NONE:
		excuse->attempt->by_evidence = true;
		result__set_verdict(excuse->attempt, STATUS_FAIL, excuse->failure);
		break;
	case EVIDENCE_UNKNOWN:
		reason = g_strconcat("it seems that it ", excuse->attempt->reason,
				     ", but it could not be watched with ptrace", NULL);
		result__set_verdict(excuse->attempt, STATUS_ERROR, reason);
		break;
	}
}

/* A test that is killed or dies may well be shown as a Skip. */
static struct result *add_attempt(struct watch *watch, const struct result *row, enum status status,
				  const char *reason)
{
	struct result *attempt = result__new_test(row->id, row->suite, row->name);
	g_autofree char *late =
		g_strdup_printf("timed out after %u s", watch->session->tests->timeout);

	attempt->final = watch->kills || watch->panicked;
	if (watch->kills && !watch->panicked && is_too_slow(watch))
		skip_as_too_slow(watch, attempt);
	else if (attempt->final)
		result__set_verdict(attempt, STATUS_FAIL,
				    watch->panicked ? watch->output.crash : late);
	else
		judge_output(watch, attempt, status, reason);
	result__add_try(attempt, attempt->status,
			log__section(watch->session->job->log, LOG_KEEP_TEST));
	attempt->seconds = seconds_since(watch->since);
	watch->since = clock__now();
	g_ptr_array_add(watch->attempts, attempt);
	test_output__clear(&watch->output);
	watch->kills = 0;
	watch->samples = 0;
	return attempt;
}

static const struct result *first_without_verdict(const struct watch *watch, const GPtrArray *tests)
{
	for_each(const struct result, test, tests) {
		bool judged = false;

		for_each(const struct result, attempt, watch->attempts)
			judged |= !strcmp(attempt->id, test->id);
		if (!judged)
			return test;
	}
	return NULL;
}

static void judge_exit(struct watch *watch, struct testlog *reader, const GPtrArray *due)
{
	struct job *job = watch->session->job;
	g_autoptr(GPtrArray) rows = testlog__finish(reader);
	int status = sandbox__status(job->sandbox);
	char *panic = sandbox__take_panic(job->sandbox);
	const struct result *culprit = first_without_verdict(watch, due ?: rows);

	if (panic) {
		text__set(&watch->output.crash, panic);
		watch->panicked = true;
	}
	if (status > 128 && !watch->output.crash && !watch->kills)
		watch->output.crash =
			g_strdup_printf("perf crashed: %s", g_strsignal(status - 128));
	if (status > 0 && !watch->output.crash && !watch->kills && !watch->shown_failure)
		watch->output.crash = g_strdup_printf(
			"perf test exited with status %d, though it showed no failure", status);
	if (!culprit && watch->output.crash && watch->attempts->len) /* on its way out */
		culprit = watch->attempts->pdata[watch->attempts->len - 1];
	if (culprit && (!due || watch->kills || watch->output.crash))
		add_attempt(watch, culprit, STATUS_FAIL, NO_RESULT);
	else if (!due && watch->kills && !panic)
		record__set_verdict(job->record, STATUS_FAIL, "perf test hung, and timed out");
	else if (!due && watch->output.crash)
		record__set_verdict(job->record, STATUS_FAIL, "perf test: %s", watch->output.crash);
}

#define SETUP_SECONDS 300

/* perf gives up on a process's maps after half a second, and then cannot place its samples. */
static const char be_patient[] = "printf '[core]\\nproc-map-timeout = 60000\\n' >~/.perfconfig";

#define REPORTS "/tmp/sanitizer-report"

/* A test that sees perf's errors, or its exit status, must not fail for an old leak. */
static bool collects_reports(const struct job *job)
{
	return cell__is_sanitized(job->cell) && job->cell->tests == TESTS_ALL;
}

static void collect_reports(struct job *job, const GPtrArray *attempts)
{
	const struct command take = { .argv = STRV("sh", "-c", "cat \"$0\".*; rm -f \"$0\".*",
						   REPORTS) };
	const struct result *test = attempts->len ? attempts->pdata[0] : NULL;
	struct log *log = sandbox__swap_log(job->sandbox, NULL);
	g_autofree char *output = NULL;
	g_autoptr(sanitizer_t) sanitizer = sanitizer__new(job->output, "perf");
	g_autoptr(json_t) reports = NULL;

	sandbox__run(job->sandbox, &take, SETUP_SECONDS, &output);
	sandbox__swap_log(job->sandbox, log);
	reports = sanitizer__read(sanitizer, output);
	for_each_member(key, text, reports) {
		log__remark(log, "the sanitizer reports: %s", json_string_value(text));
		json_object_set_new(reports, key,
				    json_sprintf("%s, in the test %s", json_string_value(text),
						 test ? test->suite : "that ran"));
	}
	record__add_hazards(job->record, reports);
}

static bool run_set_up(struct job *job, const char *const *argv)
{
	g_autofree char *output = NULL;

	if (!sandbox__run(job->sandbox, &(struct command){ .argv = argv }, SETUP_SECONDS, &output))
		return true;
	record__set_verdict(job->record, STATUS_ERROR, "the tests could not be set up: %s", output);
	return false;
}

bool test_session__prepare_dir(struct test_session *session)
{
	struct job *job = session->job;
	g_autoptr(GPtrArray) args = test_dir__command(job->cell);

	if (session->prepared > sandbox__reboots(job->sandbox))
		return true;
	if ((session->tests->emulated && !run_set_up(job, STRV("sh", "-c", be_patient))) ||
	    !run_set_up(job, strings__strv(args)))
		return false;
	session->prepared = sandbox__reboots(job->sandbox) + 1;
	return true;
}

/* The fractions of a test's time after which an emulated guest's load is sampled. */
static const double sample_times[] = { 0.5, 0.9 };

static bool has_sample_due(const struct watch *watch)
{
	return watch->session->tests->emulated && watch->samples < G_N_ELEMENTS(sample_times);
}

static gint64 next_deadline(const struct watch *watch)
{
	double fraction = has_sample_due(watch) ? sample_times[watch->samples] : 1;

	return watch->since + (gint64)(fraction * watch->session->tests->timeout * G_USEC_PER_SEC);
}

/* Returns the next deadline. */
static gint64 handle_deadline(struct watch *watch)
{
	struct sandbox *sandbox = watch->session->job->sandbox;

	if (has_sample_due(watch)) {
		sandbox__sample_load(sandbox);
		watch->samples++;
		return next_deadline(watch);
	}
	/* perf holds a test's output back until the test ends, so kill only the test at first. */
	(watch->kills++ ? sandbox__kill_all : sandbox__kill_children)(sandbox);
	return seconds_from_now(GRACE_SECONDS);
}

GPtrArray *attempts__run(struct test_session *session, const char *const *argv,
			 const GPtrArray *due)
{
	struct job *job = session->job;
	g_autoptr(GArray) excuses = g_array_new(false, false, sizeof(struct excuse));
	struct watch watch = {
		.excuses = excuses,
		.session = session,
		.attempts = g_ptr_array_new_with_free_func(result__free),
	};
	g_autoptr(testlog_t) reader = testlog__new();
	gint64 deadline;
	g_autoptr(GPtrArray) env = strings__new(strings__strv(session->env));
	enum command_event event;
	const struct result *row;
	const char *line;

	if (collects_reports(job))
		strings__add(env, "ASAN_OPTIONS=log_path=" REPORTS ":" SANITIZER_OPTIONS,
			     "UBSAN_OPTIONS=log_path=" REPORTS ":" SANITIZER_OPTIONS);
	test_session__prepare_dir(session);
	job__report_panic(job);
	log__section(job->log, LOG_KEEP_TEST);
	sandbox__begin(
		job->sandbox,
		&(struct command){ .argv = argv, .env = strings__strv(env), .dir = TEST_DIR });
	watch.since = clock__now();
	deadline = next_deadline(&watch);
	while ((event = sandbox__next(job->sandbox, deadline, &line)) != COMMAND_ENDED) {
		if (event == COMMAND_LATE) {
			deadline = handle_deadline(&watch);
			continue;
		}
		row = testlog__feed(reader, line);
		if (row && !testlog__is_nested(reader)) {
			struct result *attempt = add_attempt(&watch, row, row->status, row->reason);

			attempt->has_perf_status = true;
			attempt->perf_status = row->status;
			watch.shown_failure |= row->status == STATUS_FAIL;
			deadline = next_deadline(&watch);
		} else {
			test_output__feed(&watch.output, line);
		}
	}
	if (sandbox__live(job->sandbox))
		judge_exit(&watch, reader, due);
	if (collects_reports(job))
		collect_reports(job, watch.attempts);
	for (unsigned int i = 0; i < excuses->len; i++) {
		struct excuse *excuse = &g_array_index(excuses, struct excuse, i);

		confirm_excuse(&watch, excuse, argv, due);
		g_free(excuse->failure);
	}
	test_output__clear(&watch.output);
	return watch.attempts;
}
