/* All that the runner knows of the program under test. */
#pragma once

#include "behaviour/command_list.h"
#include "project/build_job.h"
#include "project/change_rules.h"
#include "project/selection.h"
#include "project/test_job.h"

struct project {
	/* A file that marks the top of a source; NULL if any folder will do. */
	const char *landmark;

	/* Choose what to keep of the source at @top, reading no files but @selection_files. */
	bool (*select)(const char *top, struct selection *selection, GError **error);
	const char *const *selection_files;

	/* Why @cell cannot be built from the snapshot in @dir, or NULL. */
	char *(*skip_reason)(const struct cell *cell, const char *dir);

	/*
	 * The names of the variants that the snapshot in @dir defines. That may run the source's
	 * code, so it is done in @sandbox, which has @dir as its source. May be NULL.
	 */
	GStrv (*list_variants)(struct sandbox *sandbox, const char *dir, GError **error);

	/*
	 * Each of these records any fault that it finds in the job's record. A step passes only if
	 * its function returns true, which means that the work was done, and no fault was recorded.
	 */
	bool (*build)(struct build_job *build);
	/* After a build that was done, with its container gone. May be NULL. */
	void (*verify)(struct job *job);
	/* Remove an earlier build's output, and then that of none. NULL without change_rules. */
	bool (*clean)(struct build_job *build);
	/* NULL if it has no tests, and so no variants or LTO either. */
	bool (*test)(struct test_job *tests);
	/*
	 * The command that runs the one test that @word names, as test() would, in a container that
	 * is like @sandbox. The words of @wrapper, such as a debugger, come before the program's.
	 */
	GPtrArray *(*test_command)(struct sandbox *sandbox, const struct cell *cell,
				   const char *word, const char *const *wrapper, GError **error);
	/* Lines for a shell, which follow a record's by_hand and end before a test's name. */
	const char *test_by_hand;
	const char *binary; /* the file of the output that tests run; NULL if there are none */

	const struct change_rules *change_rules; /* may be NULL */
	const struct behaviour_rules *behaviour_rules; /* NULL if it has no binary */
	bool build_uses_perf_events;
	const char *shipped; /* the folder of dm's own files that its steps use; may be NULL */
	const char *known; /* the shipped file of its known faults and test sets; likewise */
};

/* Builds and tests perf. It is defined in profiler/. */
extern const struct project perf_project;

/* Runs $BUILD_CMD. */
extern const struct project command_project;

/* Does the environment ask for that project? */
bool command_project__is_chosen(void);

/* Its command, for a plan. */
char *command_project__read(GError **error);
