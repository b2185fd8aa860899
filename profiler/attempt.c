#include "profiler/attempt.h"

#include "profiler/clues.h"
#include "profiler/testlog.h"
#include "util/text.h"

/* How long perf gets to report on a test that has been killed. */
#define GRACE_SECONDS 3

struct watch {
	struct job *job;
	GPtrArray *attempts;
	struct clues clues;
	unsigned int kills; /* since the last verdict */
	bool panicked;
};

static void attempt__free(void *data)
{
	struct attempt *attempt = data;

	test__free(attempt->test);
	g_free(attempt->output);
	g_free(attempt);
}

/* A test that is killed or dies may well be shown as a Skip. */
static void add_attempt(struct watch *watch, const struct test *row, enum status status,
			const char *reason)
{
	struct attempt *attempt = g_new(struct attempt, 1);
	g_autofree char *late = g_strdup_printf("timed out after %u s", watch->job->test_timeout);

	*attempt = (struct attempt){
		.test = test__new(row->id, row->suite, row->name),
		.final = watch->kills || watch->panicked,
	};
	if (status == STATUS_FAIL && !watch->kills && !watch->clues.crash)
		attempt->output = g_strdup(watch->clues.output ? watch->clues.output->str : "");
	if (attempt->final || (watch->clues.crash && status != STATUS_PASS))
		test__conclude(attempt->test, STATUS_FAIL,
			       watch->kills && !watch->panicked ? late : watch->clues.crash);
	else if (status == STATUS_PASS)
		test__conclude(attempt->test, status, NULL);
	else
		test__conclude(attempt->test, status,
			       reason ?: clues__reason(&watch->clues, status));
	test__add_try(attempt->test, log__section(watch->job->log, LOG_KEEP_TEST));
	g_ptr_array_add(watch->attempts, attempt);
	clues__clear(&watch->clues);
	watch->kills = 0;
}

static const struct test *first_without_verdict(const struct watch *watch, const GPtrArray *tests)
{
	for_each(const struct test, test, tests) {
		bool judged = false;

		for_each(const struct attempt, attempt, watch->attempts)
			judged |= !strcmp(attempt->test->id, test->id);
		if (!judged)
			return test;
	}
	return NULL;
}

static void blame_the_end(struct watch *watch, struct testlog *reader, const GPtrArray *due)
{
	struct job *job = watch->job;
	g_autoptr(GPtrArray) rows = testlog__finish(reader);
	int status = sandbox__status(job->sandbox);
	char *panic = sandbox__take_panic(job->sandbox);
	const struct test *culprit = first_without_verdict(watch, due ?: rows);

	if (panic) {
		text__set(&watch->clues.crash, panic);
		watch->panicked = true;
	}
	if (status > 128 && !watch->clues.crash && !watch->kills)
		watch->clues.crash = g_strdup_printf("perf crashed: %s", g_strsignal(status - 128));
	if (!culprit && watch->clues.crash && watch->attempts->len) /* on its way out */
		culprit =
			((struct attempt *)watch->attempts->pdata[watch->attempts->len - 1])->test;
	if (culprit && (!due || watch->kills || watch->clues.crash))
		add_attempt(watch, culprit, STATUS_FAIL, NO_RESULT);
	else if (!due && watch->kills && !panic)
		record__conclude(job->record, STATUS_FAIL, "perf test hung, and timed out");
	else if (!due && watch->clues.crash)
		record__conclude(job->record, STATUS_FAIL, "perf test: %s", watch->clues.crash);
}

GPtrArray *attempts__run(struct session *session, const char *const *argv, const GPtrArray *due)
{
	struct job *job = session->job;
	struct watch watch = {
		.job = job,
		.attempts = g_ptr_array_new_with_free_func(attempt__free),
	};
	g_autoptr(testlog_t) reader = testlog__new();
	gint64 deadline;
	enum command_event event;
	const struct test *row;
	const char *line;

	session__prepare(session);
	job__settle_panic(job);
	log__section(job->log, LOG_KEEP_TEST);
	sandbox__begin(job->sandbox, &(struct command){ .argv = argv,
							.env = args__strv(session->env),
							.dir = TEST_DIR });
	deadline = seconds_from_now(job->test_timeout);
	while ((event = sandbox__next(job->sandbox, deadline, &line)) != COMMAND_ENDED) {
		if (event == COMMAND_LATE) {
			/*
			 * perf holds a test's output back until the test ends, so spare it at
			 * first.
			 */
			(watch.kills++ ? sandbox__kill_all : sandbox__kill_children)(job->sandbox);
			deadline = seconds_from_now(GRACE_SECONDS);
			continue;
		}
		row = testlog__feed(reader, line);
		if (row) {
			add_attempt(&watch, row, row->status, row->reason);
			deadline = seconds_from_now(job->test_timeout);
		} else {
			clues__feed(&watch.clues, line);
		}
	}
	if (sandbox__live(job->sandbox))
		blame_the_end(&watch, reader, due);
	clues__clear(&watch.clues);
	return watch.attempts;
}
