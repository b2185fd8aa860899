#include <locale.h>

#include "cmd/cmd.h"
#include "cmd/reference.h"
#include "sandbox/owner.h"

#define ANY G_MAXUINT

static const struct subcommand {
	const char *name;
	command_function *function;
	unsigned int min_operands, max_operands;
} commands[] = {
	{ "run", cmd__run, 0, ANY },
	{ "check", cmd__check, 0, ANY },
	{ "report", cmd__report, 0, 1 },
	{ "runs", cmd__runs, 0, 0 },
	{ "diff", cmd__diff, 0, 2 },
	{ "log", cmd__log, 1, 2 },
	{ "shell", cmd__shell, 1, ANY },
	{ "explain", cmd__explain, 1, 1 },
	{ "images", cmd__images, 0, ANY },
	{ "kernels", cmd__kernels, 0, ANY },
	{ "profiles", cmd__profiles, 0, 0 },
	{ "doctor", cmd__doctor, 0, 0 },
	{ "gc", cmd__gc, 0, 0 },
	{ "merge", cmd__merge, 1, ANY },
	{ "worker", cmd__worker, 0, 0 },
	{},
};

static const struct subcommand *find_command(const char *word)
{
	for (const struct subcommand *command = commands; command->name; command++) {
		if (!g_strcmp0(word, command->name))
			return command;
	}
	return NULL;
}

/* Take the command out of @argv. The options of every command may come first, as in an alias. */
static const struct subcommand *take_command(char **argv)
{
	const struct subcommand *command;
	char **word = argv + 1;

	while (*word && word[1] &&
	       text__matches_any(STRV("--results", "--cache", "--results=*", "--cache=*"), *word))
		word += strchr(*word, '=') ? 1 : 2;
	command = find_command(*word);
	for (; command && *word; word++)
		word[0] = word[1];
	return command;
}

/* Without a @command, it is that of bare dm. */
static int print_help(const struct subcommand *command, GError **error)
{
	if (!command) {
		puts("dm builds and tests Linux perf in many distro containers.\n\n"
		     "Commands (each has its own --help):");
		for (command = commands; command->name; command++) {
			g_autofree char *summary = reference__summary(command->name);

			printf("  %-8s %s\n", command->name, summary);
		}
		putchar('\n');
	}
	reference__print_help(command->name ?: "run");
	puts("\n\"man dm\" also has the exit statuses, the variables and the files.");
	return finish_output(error);
}

/* Without a ./results, the matrix here may be a source's, whose runs are stored elsewhere. */
static bool find_folders(struct invocation *call, GError **error)
{
	call->cache = g_strdup(invocation__value(call, "cache"));
	if (!call->cache)
		call->cache = g_build_filename(g_get_user_cache_dir(), "dm", NULL);
	call->results = g_strdup(invocation__value(call, "results"));
	invocation__place_results(call, rules__are_here(NULL) &&
						g_file_test(RESULTS_HERE, G_FILE_TEST_IS_DIR));
	return (*call->cache && *call->results) ||
	       bad_input(error, "--results and --cache each need a folder");
}

static bool count_operands(const struct subcommand *command, unsigned int count, GError **error)
{
	g_autofree char *usage = reference__usage(command->name);

	return (count >= command->min_operands && count <= command->max_operands) ||
	       bad_input(error, "usage: %s", usage);
}

static int run_command(char **argv, GError **error)
{
	const struct subcommand *named = argv[0] && argv[1] ? take_command(argv) : NULL;
	const struct subcommand *command = named ?: &commands[0];
	const char *first = !named && argv[0] ? argv[1] : NULL;
	g_auto(invocation_t) call = { 0 };

	if (first && g_strv_contains(STRV("version", "--version"), first)) {
		printf("dm %s\n", self__version());
		return finish_output(error);
	}
	if (first && g_strv_contains(STRV("help", "--help", "-h"), first))
		return print_help(find_command(argv[2]), error);
	if (!reference__parse(command->name, argv, &call, error))
		return EXIT_USAGE;
	if (invocation__has(&call, "help"))
		return print_help(command, error);
	if (!count_operands(command, g_strv_length(call.operands), error) ||
	    !find_folders(&call, error))
		return EXIT_USAGE;
	return command->function(&call, error);
}

/* Or the first file to be opened would get what is meant for a stdout that was closed. */
static void hold_standard_files(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
		continue;
	close(fd);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
	g_autoptr(GError) error = NULL;
	int status;

	/* File names in archives need a locale that can hold them. Nothing else follows one. */
	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		setlocale(LC_CTYPE, "");
	hold_standard_files();
	owners__reap();
	status = run_command(argv, &error);
	owner__leave();
	if (interrupt__signal())
		return 128 + interrupt__signal();
	if (!error)
		return status;
	say("%s", error->message);
	return error->domain == DM_ERROR && error->code < DM_ERROR_MACHINE ? EXIT_USAGE :
									     EXIT_ERROR;
}
