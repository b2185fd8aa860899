/* The commands, and what they share. reference.h has their options. */
#pragma once

#include "report/report.h"
#include "run/planner.h"
#include "run/rules.h"

enum exit_status {
	EXIT_OK,
	EXIT_FAIL,
	EXIT_USAGE,
	EXIT_ERROR,
};

/* Returns the exit status. If it sets @error, the status follows from that instead. */
typedef int command_function(struct invocation *call, GError **error);

command_function cmd__run, cmd__check, cmd__report, cmd__runs, cmd__diff, cmd__log, cmd__shell,
	cmd__explain, cmd__images, cmd__kernels, cmd__profiles, cmd__doctor, cmd__gc, cmd__merge,
	cmd__worker;

/* That of a command whose work came to @status. */
enum exit_status exit_status(enum status status);

struct format {
	const char *name;
	report_writer *writer;
};

/* The one of @formats that --format names, or else the first. The last has no name. */
const struct format *choose_format(const struct invocation *call, const struct format *formats,
				   GError **error);

/* Returns EXIT_OK unless stdout could not be written. */
int finish_output(GError **error);

/* Print the cells, for --dry-run. Returns the exit status. */
int print_cells(const struct planner *planner, GError **error);
