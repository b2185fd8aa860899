#include "profiler/test_command.h"

#include "coverage/gcov.h"
#include "profiler/test_session.h"
#include "profiler/testlog.h"

#define ASK_SECONDS 60
#define NAMES_SHOWN 8

/* Shell tests write beside themselves, and reach for their neighbours and for ./perf. */
static const char make_test_dir[] =
	"[ ! -d \"$0\" ] || exit 0; mkdir \"$0\" && cd \"$0\" && ln -s \"$2\" perf && for path in \"$1\"/*; do "
	"case ${path##*/} in perf|'*') ;; tests) cp -R \"$path\" .;; "
	"*) ln -s \"$path\" .;; esac || exit; done";

GPtrArray *test_dir__command(const struct cell *cell)
{
	return strings__new(STRV("sh", "-c", make_test_dir, TEST_DIR,
				 cell->packaged ? "/nonexistent" : SOURCE_DIR "/" PERF_DIR,
				 PERF_BINARY));
}

/*
 * Stable trees carry backports, so go by the help, not the version. The perf that can run tests
 * side by side shows the output of those that do not fail only with -vv.
 */
GPtrArray *test_command__new(const char *help)
{
	GPtrArray *command = strings__new(STRV(PERF_BINARY, "test"));

	if (strstr(help, "--sequential"))
		strings__add(command, "-S");
	if (strstr(help, "--verbose"))
		strings__add(command, strstr(help, "--sequential") || strstr(help, "--parallel") ?
					      "-vv" :
					      "-v");
	return command;
}

/* A number chooses a whole suite. Only its name chooses a subtest. */
const char *test_command__filter(const struct result *test)
{
	return strchr(test->id, '.') ? test->name : test->id;
}

GPtrArray *test_command__environment(const struct cell *cell)
{
	GPtrArray *env =
		strings__new(STRV("PYTHONPATH=" OUTPUT_DIR "/python", /* for "import perf" */
				  "COLUMNS=250", "LINES=50", /* or names are cut */
				  "ASAN_OPTIONS=detect_leaks=0", /* perf leaves much to exit() */
				  /* Java goes by /etc/passwd, and jshell hangs without a home. */
				  "JAVA_TOOL_OPTIONS=-Duser.home=/tmp", "DEBUGINFOD_URLS="));

	if (!cell->packaged)
		strings__add(env, "PERF_EXEC_PATH=" SOURCE_DIR "/" PERF_DIR);
	strings__printf(env, "PATH=" OUTPUT_DIR ":%s", image__fact(cell->image, "path"));
	if (cell->coverage)
		strings__add(env, GCOV_ENVIRONMENT);
	return env;
}

/* The start of a command that makes TEST_DIR, and runs the rest there as a test step would. */
static GPtrArray *in_test_dir(const struct cell *cell)
{
	g_autoptr(GPtrArray) set_up = test_dir__command(cell);
	g_autoptr(GPtrArray) env = test_command__environment(cell);
	g_autofree char *line = text__command(strings__strv(set_up));
	g_autofree char *script = g_strconcat(line, " && cd " TEST_DIR " && exec env \"$@\"", NULL);
	GPtrArray *args = strings__new(STRV("sh", "-c", script, "sh"));

	strings__extend(args, strings__strv(env));
	return args;
}

static char *ask(struct sandbox *sandbox, const struct cell *cell, const char *word)
{
	g_autoptr(GPtrArray) args = in_test_dir(cell);
	char *output = NULL;

	strings__add(args, PERF_BINARY, "test", word);
	sandbox__run(sandbox, &(struct command){ .argv = strings__strv(args) }, ASK_SECONDS,
		     &output);
	return output;
}

/* The filter for the one test or suite of @listed that @word names. */
static char *find_filter(const GPtrArray *listed, const char *word, GError **error)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);
	const struct result *found = NULL;
	g_autofree char *choices = NULL;

	for_each(const struct result, test, listed) {
		g_autofree char *number = g_strndup(test->id, strcspn(test->id, "."));

		if (!strcmp(test->id, word) || !g_ascii_strcasecmp(test->name, word))
			return g_strdup(test_command__filter(test));
		if (!strcmp(number, word) || !g_ascii_strcasecmp(test->suite, word))
			return g_steal_pointer(&number);
		if (strcasestr(test->name, word) && names->len < NAMES_SHOWN) {
			strings__printf(names, "%s (%s)", test->id, test->name);
			found = test;
		}
	}
	choices = strings__join(names, ", ");
	if (found && names->len == 1)
		return g_strdup(test_command__filter(found));
	if (found)
		bad_input(error, "--test: \"%s\" could mean %s", word, choices);
	else if (!listed->len)
		bad_input(error, "--test: the cell's last build left no perf that lists its tests");
	else
		bad_input(error, "--test: this build's \"perf test list\" has no \"%s\"", word);
	return NULL;
}

GPtrArray *perf__test_command(struct sandbox *sandbox, const struct cell *cell, const char *word,
			      const char *const *wrapper, GError **error)
{
	g_autofree char *help = ask(sandbox, cell, "-h");
	g_autofree char *list = ask(sandbox, cell, "list");
	g_autoptr(GPtrArray) listed = testlog__read_list(list);
	g_autoptr(GPtrArray) command = test_command__new(help);
	g_autofree char *filter = find_filter(listed, word, error);
	GPtrArray *args = filter ? in_test_dir(cell) : NULL;

	if (args) {
		strings__extend(args, wrapper);
		strings__extend(args, strings__strv(command));
		/* A debugger would lose the test among perf's children. */
		strings__add(args, *wrapper && strstr(help, "--dont-fork") ? "--dont-fork" : NULL);
		strings__add(args, filter);
	}
	return args;
}
