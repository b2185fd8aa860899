/* What the gate adds to the tip's plan for a series, and what it learns of the changed lines. */
#pragma once

#include "gate/gate_run.h"
#include "source/changes.h"

struct choice {
	const struct change_rules *rules;
	struct changes *changes; /* NULL if the plan is left as it is */
	char *problem; /* why the changes could not be read, or NULL */
	/* The plainest cell that has tests, which runs them all. NULL if --tests was given. */
	struct cell *cell;
	json_t *compiled; /* the changed lines that a plain build compiles; NULL if unknown */
	bool has_makefile; /* the series changes one */
	GPtrArray *added; /* a line for each cell that was added */
	GPtrArray *unbuilt; /* the profile's cells in which the base has yet to be built */
	/* choice__count_lines() sets the rest. */
	json_t *counts; /* as in gcov.h, or NULL */
	json_t *counted; /* the changed lines that the build with counters has compiled */
	char *why_uncounted; /* set if there are no counts, though there may be code to count */
};

/* Add cells and tests to the tip's plan. This may take a build of the base and one of the tip. */
void choice__make(struct choice *choice, struct gate_run *gate_run);
void choice__clear(struct choice *choice);
typedef struct choice choice_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(choice_t, choice__clear)

/* Run the tests once more on the tip, in a build that counts the lines that they run. */
void choice__count_lines(struct choice *choice, struct gate_run *gate_run);

/* chosen_cells.c has the rest. */
enum file_role choice__role(const struct choice *choice, const struct changed_file *file);

void choice__add_cells(struct choice *choice, struct gate_run *gate_run);
void choice__add_guest(struct choice *choice, struct gate_run *gate_run);

/* Those of @file's changed lines that are not in @compiled, a record's compiled_lines. */
json_t *changed_file__lines_left(const struct changed_file *file, const json_t *compiled);

/* What would use the changed @line of @file, which a plain build does not; it may be NULL. */
struct build_hint choice__hint(const struct choice *choice, const struct changed_file *file,
			       json_t *line);
