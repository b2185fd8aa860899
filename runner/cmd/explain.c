#include "cmd/cmd.h"
#include "log/buildlog.h"
#include "log/mime.h"
#include "log/unwrap.h"
#include "profiler/testlog.h"
#include "report/report.h"

static void print_text(const GPtrArray *causes, bool machine, const GPtrArray *tests)
{
	struct tally tally = { 0 };
	g_autofree char *counts = NULL;

	for_each(const struct cause, cause, causes) {
		g_autofree char *text = cause__describe(cause);

		printf("%s %s\n", cause == causes->pdata[0] ? "Root cause:" : "      also:", text);
	}
	if (machine)
		puts("That is an ERROR of the machine, not a failure of the source.");
	for_each(const struct result, test, tests) {
		tally.count[test->status]++;
		printf("%6s  ", test->id);
		report__status(stdout, test->status, status__label(test->status), 4);
		printf("  %s", test->name);
		if (test->reason)
			printf(" (%s)", test->reason);
		putchar('\n');
	}
	counts = tally__describe(&tally);
	if (tests->len)
		printf("Tests: %s\n", counts);
	else if (!causes->len)
		puts("No cause of a failure, and no test result, was found.");
}

struct readers {
	struct buildlog *build;
	struct testlog *suite;
};

/* What a test prints is no cause of a build's failure, so only what comes before tests is. */
static void read_line(void *data, const char *line)
{
	const struct readers *readers = data;

	testlog__feed(readers->suite, line);
	if (!testlog__has_begun(readers->suite))
		buildlog__feed(readers->build, line);
}

static bool explain(int fd, bool as_json, GError **error)
{
	g_autoptr(buildlog_t) build = buildlog__new();
	g_autoptr(testlog_t) suite = testlog__new();
	struct readers readers = { build, suite };
	g_autoptr(unwrap_t) unwrap = unwrap__new(testlog__line_starts, read_line, &readers);
	g_autoptr(GPtrArray) causes = g_ptr_array_new_with_free_func(cause__free);
	g_autoptr(GPtrArray) tests = NULL;
	g_autoptr(json_t) json = NULL;

	if (!mime__read_lines(fd, unwrap__feed, unwrap, error))
		return false;
	unwrap__finish(unwrap);
	if (testlog__is_full(suite))
		say("the log has more tests than can be kept; only the first are given");
	buildlog__causes(build, causes);
	tests = testlog__finish(suite);
	if (!testlog__has_begun(suite) && causes->len)
		g_ptr_array_set_size(tests, 0);
	if (!as_json) {
		print_text(causes, buildlog__blames_machine(build), tests);
		return true;
	}
	json = json_pack("{so so sb}", "causes", causes__to_json(causes), "tests",
			 results__to_json(tests, RESULT_TEST), "machine_error",
			 buildlog__blames_machine(build));
	json__print(json, stdout);
	return true;
}

int cmd__explain(struct invocation *call, GError **error)
{
	static const struct format formats[] = { { .name = "text" }, { .name = "json" }, {} };
	const struct format *format = choose_format(call, formats, error);
	const char *path = call->operands[0];
	g_autoptr(FILE) file = NULL;

	if (!format)
		return EXIT_USAGE;
	file = strcmp(path, "-") != 0 ? fopen(path, "re") : fdopen(dup(STDIN_FILENO), "r");
	if (!file || g_file_test(path, G_FILE_TEST_IS_DIR)) {
		bad_input(error, "%s: %s", path, g_strerror(file ? EISDIR : errno));
		return EXIT_USAGE;
	}
	if (!explain(fileno(file), !strcmp(format->name, "json"), error))
		return EXIT_ERROR;
	return finish_output(error);
}
