/* One build and its tests, with all that the matrix says about it. */
#pragma once

#include "model/image.h"
#include "model/result.h"

#define DEFAULT_VARIANT "default"
#define CUSTOM_VARIANT "custom" /* that of --make */
#define COVERAGE_VARIANT "line-counts"
/* Among a cell's test_names, this starts a pattern for the files that define the tests. */
#define BY_SOURCE "source:"

/* These start the whole name of a suite, test or check, and the path of a file of tests. */
#define BY_SUITE "suite:"
#define BY_FILE "file:"

#define TRIES_USUAL 2
#define TRIES_MAX 50

enum test_level {
	TESTS_NONE,
	TESTS_SMOKE,
	TESTS_SOME, /* those whose names hold one of cell->test_names */
	TESTS_ALL,
};

struct expectation {
	enum result_kind kind;
	char *pattern; /* a glob for a test's or check's name, or for a part of a cause */
	char *detail; /* a glob for a part of the test's reason or check's detail, or NULL */
	char *reason;
};

struct step;

struct cell {
	char *name;
	const struct image *image;
	char *compiler;
	bool lto;
	char *variant;
	bool is_build_test; /* the variant is an entry of the source's own build tests */
	bool packaged; /* it tests the image's own program, and uses no source */
	bool coverage; /* its tests are not judged, but show which lines they run */
	GStrv make_args;
	GStrv absent; /* globs for libraries, symbols and features that the binary must not have */
	GStrv present; /* the same for those that it must have */
	char *link_flags; /* with which the compiler must be able to link, or NULL */
	enum test_level tests;
	GStrv test_names;
	GPtrArray *expectations; /* those whose conditions hold for this cell */
	json_t *tries; /* a glob for the names of tests known to be flaky: how often to try them */
	char *skip; /* why it cannot be built or booted, or NULL */
	/* Only a kernel cell has these. It tests the binary of the cell @build_cell. */
	const struct cell *build_cell;
	char *kernel;
	char *kernel_id; /* NULL if it is not built */
	char *kernel_option; /* how --kernel names it */
	char *root_id; /* NULL if its guest's root is the image itself */
	char *problem; /* why its kernel or root could not be had, or NULL */
	bool optional; /* nobody asked for it, so it is a Skip if its guest cannot be started */
	bool on_host; /* it is no guest, but a privileged container */
	bool only_skipped; /* it leaves out what passed or failed in the build_cell's container */
	/* Once it is in a plan. A kernel cell shares its build_cell's build; @test may be NULL. */
	const struct step *build, *test;
};

struct cell *cell__new(const struct image *image, const char *compiler, bool lto,
		       const char *variant);
struct cell *cell__new_booted(const struct cell *build_cell, const char *kernel);
/* The cell of @image whose perf counts the lines that it runs. It has no tests yet. */
struct cell *cell__new_coverage(const struct image *image);
void cell__free(void *cell);

/* For --kernel's NAME, PATH or NAME=PATH: the name that cells go by, and the path or NULL. */
char *kernel__name(const char *word);
const char *kernel__path(const char *word);

/* "clang+lto/default": the name without its image. It belongs to @cell. */
const char *cell__short_name(const struct cell *cell);

/* Is @cell closer than @other to a native default build by gcc, without LTO? */
bool cell__is_plainer(const struct cell *cell, const struct cell *other);

/* For a reader who does not know dm: "clang with LTO", "gcc with NO_LIBELF=1". */
char *cell__describe(const struct cell *cell);

/* Is @part in the name of the test or check @name, or of its @suite, which may be NULL? */
bool test_word__names(const char *part, const char *suite, const char *name);

/*
 * Does @cell ask for the test or check called @name, of @suite, which may be NULL? An element of
 * its test_names that starts with "!" leaves out what it names.
 */
bool cell__wants(const struct cell *cell, const char *suite, const char *name);

/* Have it run the tests that @words choose, or all if that is NULL. */
void cell__set_tests(struct cell *cell, const char *const *words);

/* Has it @text among its test_names, after @prefix? Nothing leaves such a test out. */
bool cell__names_exactly(const struct cell *cell, const char *prefix, const char *text);

/* Is it left out by a "!"? */
bool cell__leaves_out(const struct cell *cell, const char *suite, const char *name);

/* The version of what it tests, in a run of a source that has @source_version. May be NULL. */
const char *cell__version(const struct cell *cell, const char *source_version);

/* Can its perf run where it is tested, without qemu-user? */
bool cell__runs_natively(const struct cell *cell);

/* Is it built with a sanitizer? */
bool cell__is_sanitized(const struct cell *cell);

/* How many tries the test @name gets. */
unsigned int cell__tries(const struct cell *cell, const char *name);

void cell__expect(struct cell *cell, enum result_kind kind, const char *pattern, const char *detail,
		  const char *reason);

/* @subject is a test's or check's name, or a cause's text. */
bool expectation__names(const struct expectation *expectation, enum result_kind kind,
			const char *subject);
/* The first expectation that covers @subject, if its @status is a failure. @detail may be NULL. */
const struct expectation *cell__expected(const struct cell *cell, enum result_kind kind,
					 const char *subject, enum status status,
					 const char *detail);

/* The same for a test or check. */
const struct expectation *cell__expects(const struct cell *cell, const struct result *result);

json_t *cell__to_json(const struct cell *cell);
/* A kernel cell's build_cell must be among the @earlier cells. */
struct cell *cell__from_json(json_t *json, const GPtrArray *images, const GPtrArray *earlier);
