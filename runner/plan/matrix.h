/* matrix.json, read and checked. docs/matrix.md describes it. */
#pragma once

#include "util/util.h"

#define MATRIX_FILE "matrix.json"
#define MATRIX_FORMAT 1

/* On the variant axis, this stands for all of the variants that the source itself defines. */
#define FROM_SOURCE "from-source"

/* A pattern for an argument of make that sets a variable. */
#define MAKE_ASSIGNMENT "^[?]?[A-Za-z_]\\w*[:+?]?="

struct matrix {
	char *path;
	json_t *json; /* valid, with its keys in lower case, and with all that it extends */
	struct matrix *shipped; /* the one that it extends, or NULL */
	json_t *known; /* the project's own file of rules */
};

/*
 * @known is a shipped file of what is known of the program under test. Its expected failures, flaky
 * tests and test sets are added to the matrix's.
 */
struct matrix *matrix__load(const char *path, const char *known, GError **error);
void matrix__free(struct matrix *matrix);
typedef struct matrix matrix_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(matrix_t, matrix__free)

/* Define CUSTOM_VARIANT from the values of --make, each of which is split as a shell would. */
bool matrix__add_custom(struct matrix *matrix, const char *const *texts, GError **error);

/* The entry @name, in any letter case, of "variants", "profiles" or "test_sets"; or NULL. */
json_t *matrix__get(const struct matrix *matrix, const char *section, const char *name);

/* The profile that @profile extends, or NULL. Its own name means the shipped one of that name. */
json_t *matrix__parent(const struct matrix *matrix, const json_t *profile);

/* The names in such a section, with commas. */
char *matrix__choices(const struct matrix *matrix, const char *section);

/*
 * The words of the user's own test sets. The shipped sets are left out: they cover every version of
 * perf, so some of their words always match nothing.
 */
GStrv matrix__own_test_words(const struct matrix *matrix);

/* Is @name not a variant of the matrix, but one that the source's build tests could define? */
bool matrix__leaves_to_source(const struct matrix *matrix, const char *name);

/* Remove the expected failures and flaky tests whose "source" is not true of the one in @dir. */
void matrix__apply_source(struct matrix *matrix, const char *dir);
