/* What a run is to do: plain data, which names the source and images by content, never by path. */
#pragma once

#include "model/cell.h"

#define HEAD_FILE "HEAD"

/* The name of the empty source of a run that has only packaged cells. */
#define NO_SOURCE "the distros' packages"

/* An immutable snapshot of what is built. */
struct source {
	char *location; /* as it was given, without any password */
	char *name; /* for people: the same, or a git tree's branch, or a series' subject */
	char *sha256; /* of the selected files, but for HEAD */
	char *snapshot; /* its folder's name in the cache */
	char *head; /* may be NULL */
	char *version; /* NULL if unknown, which counts as the newest */
};

/* Its name, and then its commit if the name alone does not say which source it is. */
char *source__title(const struct source *source);

/* The start of its snapshot's name, which is the same for any HEAD. */
char *source__headless(const struct source *source);

void source__copy(struct source *copy, const struct source *source);
void source__clear(struct source *source);
typedef struct source source_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(source_t, source__clear)

enum step_kind {
	STEP_BUILD,
	STEP_TEST,
};

/* Where a step runs. */
enum place {
	PLACE_CONTAINER,
	PLACE_GUEST, /* under the cell's kernel, in QEMU */
	PLACE_HOST, /* in a container that has all of root's privileges */
};

struct step {
	unsigned int index;
	enum step_kind kind;
	const struct cell *cell;
	const struct step *after; /* must pass first; may be NULL, and comes earlier in the plan */
	const struct step *follows; /* must end first, with any verdict; may be NULL */
	enum place place;
	GPtrArray *test_steps; /* of a build: all that run its binary, in whatever place */
};

struct plan {
	struct source source;
	char *project; /* the text of $BUILD_CMD, which names another project; NULL for perf */
	char *rerun; /* a command for this source and matrix, to which a cell's axes can be added */
	char *test_options; /* its --tests or --no-tests, with a space before it; may be NULL */
	char *matrix_option; /* likewise its -m, which is in @rerun too */
	char *folders; /* likewise its --results and --cache */
	char *label; /* runs with another are not its history; may be NULL */
	char *base; /* of "dm check", the commit that the source is compared with; else NULL */
	json_t *changed_lines; /* then, for each file that differs, a list of line numbers */
	/*
	 * Of the base of a "dm check": the tests and checks that need not run, since the tip passed
	 * them. For each cell it is true for all, or has a member for each result__key().
	 */
	json_t *unasked;
	char *bootable; /* a cell that could have had a guest, if none has one; else NULL */
	char *problem; /* why the run could not start, and has no cells; else NULL */
	char *dm; /* the version that made it; NULL for a 1.0 that did not say */
	char *dm_digest; /* a digest of dm and its own files; may be NULL */
	char *mounts; /* likewise of $VMLINUX and $PERF_SRC_DIR */
	char *shard; /* "2/3", if it is part of a plan; else NULL */
	json_t *whole; /* then, that plan */
	unsigned int timeout; /* seconds for a step */
	unsigned int test_timeout; /* seconds for one test */
	unsigned int emulated_timeout, emulated_test_timeout; /* the same, in a guest without KVM */
	unsigned int repeat; /* how often each test is run, or 0 for as often as it takes */
	bool network;
	bool clean; /* it takes no build or result from the cache */
	bool untrusted; /* it puts none there */
	bool mailed; /* its summary goes to ~/.dm.destination */
	bool fail_fast; /* it stops at the first failure that is not expected */
	GPtrArray *images;
	GPtrArray *cells; /* those of one image together, in the images' order */
	GPtrArray *steps;
};

struct plan *plan__new(void);
void plan__free(struct plan *plan);
typedef struct plan plan_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(plan_t, plan__free)

/* Take @cell, and add the steps that it needs. */
void plan__add_cell(struct plan *plan, struct cell *cell);

/* The same, after the other cells of its image. This makes all the steps anew. */
void plan__insert_cell(struct plan *plan, struct cell *cell);

/* The cell called @name, in any letter case, or NULL. */
const struct cell *plan__cell(const struct plan *plan, const char *name);

/* Does any cell run as root on the host? */
bool plan__uses_host(const struct plan *plan);

/* With commas, for a message. */
char *plan__cell_names(const struct plan *plan);

/* A copy of @plan with only the cells called @names, the steps that they need, and their images. */
struct plan *plan__subset(const struct plan *plan, const char *const *names, bool with_tests);

/* How a command line starts that runs the same project: "dm", with any variable that it needs. */
char *plan__command(const struct plan *plan);

/* "dm @arguments", with the options that make it use the same folders as the run did. */
char *plan__dm_command(const struct plan *plan, const char *const *arguments);

/* How long a step of that @kind may take, if one of a usual run may take @seconds. */
unsigned int plan__step_seconds(const struct plan *plan, enum step_kind kind, unsigned int seconds);

const char *step_kind__name(enum step_kind kind);

json_t *plan__to_json(const struct plan *plan);
/* NULL if @json is not a plan. */
struct plan *plan__from_json(json_t *json);
