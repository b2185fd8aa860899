/* The subcommands, and what they share. */
#pragma once

#include "run/planner.h"
#include "run/rules.h"
#include "sandbox/engine.h"

enum exit_status {
	EXIT_OK,
	EXIT_FAIL,
	EXIT_USAGE,
	EXIT_ERROR,
};

/* Of a command whose work came to @status. */
enum exit_status exit_status(enum status status);

struct subcommand {
	const char *name;
	const char *operands;
	const char *summary;
	const char *examples;
	/* @argv is the command line without the subcommand's name. Returns the exit status. */
	int (*main)(const struct subcommand *self, char **argv, GError **error);
};

extern const struct subcommand cmd_run, cmd_check, cmd_report, cmd_runs, cmd_diff, cmd_log,
	cmd_shell, cmd_explain, cmd_images, cmd_kernels, cmd_profiles, cmd_doctor, cmd_gc,
	cmd_merge, cmd_worker;

/* Parse @argv with @options, --results and --cache. There must be @min to @max operands. */
bool invocation__parse(struct invocation *call, const struct subcommand *command, char **argv,
		       const GOptionEntry *options, unsigned int min, unsigned int max,
		       GError **error);

/* The run called @name, else the latest with @label, else the latest. Either may be NULL. */
struct run *invocation__open_run(const struct invocation *call, const char *name, const char *label,
				 GError **error);
#define LABEL_OPTION(target) \
	TEXT_OPTION("label", 0, target, "NAME", "The latest run with that label")

#define CACHE_LIMIT_OPTION(target) \
	TEXT_OPTION("cache-limit", 0, target, "SIZE", "As in 500M or 80G ($DM_CACHE_LIMIT, or 50G)")

/* The index of @format in @formats, the first being the default; or -1. */
int choose_format(const char *format, const char *const *formats, GError **error);

/* Returns EXIT_OK unless stdout could not be written. */
int finish_output(GError **error);

/* Options that take bytes as they are, whatever the locale. */
#define TEXT_OPTION(name, letter, target, value, help) \
	((GOptionEntry){ name, letter, 0, G_OPTION_ARG_FILENAME, target, help, value })
#define FLAG_OPTION(name, letter, target, help) \
	((GOptionEntry){ name, letter, 0, G_OPTION_ARG_NONE, target, help, NULL })

/*
 * As invocation__parse(), with the options of a run too. The command's @own are two lists, each
 * with an empty entry at its end: the everyday ones, which --help shows first, and the others.
 */
bool run_options__parse(struct run_options *options, struct invocation *call,
			const struct subcommand *command, char **argv, const GOptionEntry *own,
			GError **error);

/* Print the cells, for --dry-run. Returns the exit status. */
int print_cells(const struct planner *planner, GError **error);
