/* The test step. */
#include "profiler/session.h"

#include "profiler/test_source.h"
#include "util/file.h"

#define SETUP_SECONDS 300

/* Shell tests write beside themselves, and reach for their neighbours and for ./perf. */
static const char set_up[] =
	"mkdir \"$0\" && cd \"$0\" && ln -s \"$2\" perf && for path in \"$1\"/*; do "
	"case ${path##*/} in perf) ;; tests) cp -R \"$path\" .;; "
	"*) ln -s \"$path\" .;; esac || exit; done";

static args_t *environment(const struct image *image)
{
	args_t *env =
		args__new(STRV("PERF_EXEC_PATH=" SOURCE_DIR "/" PERF_DIR,
			       "PYTHONPATH=" OUTPUT_DIR "/python", /* for "import perf" */
			       "COLUMNS=250", "LINES=50", /* or names are cut */
			       "ASAN_OPTIONS=detect_leaks=0", /* perf leaves much to exit() */
			       /* Java goes by /etc/passwd, and jshell hangs without a home. */
			       "JAVA_TOOL_OPTIONS=-Duser.home=/tmp", "DEBUGINFOD_URLS="));

	args__printf(env, "PATH=" OUTPUT_DIR ":%s", image__fact(image, "path"));
	return env;
}

bool session__prepare(struct session *session)
{
	struct job *job = session->job;
	const struct command command = {
		.argv = STRV("sh", "-c", set_up, TEST_DIR, SOURCE_DIR "/" PERF_DIR, PERF_BINARY),
	};
	g_autofree char *output = NULL;

	if (session->prepared > sandbox__panics(job->sandbox))
		return true;
	if (sandbox__run(job->sandbox, &command, SETUP_SECONDS, &output)) {
		record__conclude(job->record, STATUS_ERROR, "the tests could not be set up: %s",
				 output);
		return false;
	}
	session->prepared = sandbox__panics(job->sandbox) + 1;
	return true;
}

GTree *session__test_sources(struct session *session)
{
	session->test_sources = session->test_sources ?: test_sources__read(session->job->source);
	return session->test_sources;
}

/* What was not run is never a pass. */
static void judge_coverage(const struct cell *cell, struct record *record)
{
	g_autofree char *wanted = cell->test_names ? g_strjoinv(",", cell->test_names) : NULL;
	enum status worst = STATUS_SKIP;

	for_each(const struct test, test, record->tests)
		worst = MAX(worst, test->status);
	for_each(const struct check, check, record->checks)
		worst = MAX(worst, check->status);
	if (cell->tests == TESTS_ALL && !record->tests->len)
		record__conclude(record, STATUS_FAIL, "perf test ran no test");
	else if (!record->tests->len && !record->checks->len)
		record__conclude(record, STATUS_ERROR, "no test ran: none has \"%s\" in its name",
				 wanted);
	else if (worst == STATUS_SKIP)
		record__conclude(record, STATUS_SKIP, "every test and check was skipped");
}

void perf__test(struct job *job)
{
	const struct cell *cell = job->cell;
	g_autoptr(args_t) env = environment(cell->image);
	struct session session = { .job = job, .env = env };
	g_autofree char *cc = image__program(cell->image, cell->compiler);
	g_autofree char *binary = file__beneath(job->output, "perf");
	struct record *record = job->record;
	g_autoptr(GError) error = NULL;

	if (cell->from_source && !binary) {
		record__conclude(record, STATUS_SKIP, "the variant builds no perf binary to test");
		return;
	}
	if (!image__is_native(cell->image)) {
		if (image__has(cell->image, "emulator"))
			checks__run(&session);
		else
			record__conclude(
				record, STATUS_SKIP,
				"this host cannot run a perf for %s, and the image has no qemu-user that can",
				image__fact(cell->image, "target"));
		return;
	}
	needs__measure(&session.needs, job->sandbox, cc, job->work);
	needs__read_features(&session.needs, job->built->features);
	if (!known__load(&session.known, job, &session.needs, &error))
		job__blame_machine(job, error);
	else if (cell->tests != TESTS_SMOKE && session__prepare(&session))
		suite__run(&session);
	checks__run(&session);
	needs__clear(&session.needs);
	known__clear(&session.known);
	g_clear_pointer(&session.test_sources, g_tree_unref);
	if (record->status == STATUS_PASS)
		judge_coverage(cell, record);
}
