#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "sandbox/owner.h"
#include "util/interrupt.h"
#include "util/self.h"
#include "util/text.h"

static const struct subcommand *const commands[] = {
	&cmd_run,   &cmd_check,	  &cmd_report, &cmd_runs,    &cmd_diff,	    &cmd_log,
	&cmd_shell, &cmd_explain, &cmd_images, &cmd_kernels, &cmd_profiles, &cmd_doctor,
	&cmd_gc,    &cmd_merge,	  &cmd_worker, NULL,
};

static const struct subcommand *find_command(const char *word)
{
	for (const struct subcommand *const *command = commands; *command; command++) {
		if (!g_strcmp0(word, (*command)->name))
			return *command;
	}
	return NULL;
}

/* Take the command out of @argv. The options that all commands have may come first, as in an alias.
 */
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

/* The options of "run" follow, since that is what bare dm does. */
static void print_commands(void)
{
	puts("dm builds and tests Linux perf in many distro containers.\n\n"
	     "Commands (each has its own --help):");
	for (const struct subcommand *const *command = commands; *command; command++)
		printf("  %-8s %s\n", (*command)->name, (*command)->summary);
	putchar('\n');
}

/* Or the first file to be opened would get what is meant for a stdout that was closed. */
static void hold_standard_files(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO)
		continue;
	close(fd);
}

int main(int argc, char **argv)
{
	const struct subcommand *command = argc > 1 ? take_command(argv) : NULL;
	char *help[] = { "dm", "--help", NULL };
	g_autoptr(GError) error = NULL;
	int status;

	/* File names in archives need a locale that can hold them. Nothing else follows one. */
	if (!setlocale(LC_CTYPE, "C.UTF-8"))
		setlocale(LC_CTYPE, "");
	hold_standard_files();
	owners__reap();
	if (!command && argc > 1 && g_strv_contains(STRV("version", "--version"), argv[1])) {
		printf("dm %s\n", self__version());
		return finish_output(NULL);
	}
	if (!command && argc > 1 && g_strv_contains(STRV("help", "--help", "-h"), argv[1])) {
		command = find_command(argv[2]);
		if (!command)
			print_commands();
		argv = help;
	}
	command = command ?: &cmd_run;
	status = command->main(command, argv, &error);
	owner__leave();
	if (interrupt__signal())
		return 128 + interrupt__signal();
	if (!error)
		return status;
	say("%s", error->message);
	return error->domain == DM_ERROR && error->code < DM_ERROR_MACHINE ? EXIT_USAGE :
									     EXIT_ERROR;
}
