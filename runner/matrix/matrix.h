/* matrix.json, read and checked. docs/matrix.md describes it. */
#pragma once

#include "util/json.h"

#define MATRIX_FILE "matrix.json"
#define MATRIX_FORMAT 1

struct matrix {
	char *path;
	json_t *json; /* valid, with its keys in lower case */
};

struct matrix *matrix__load(const char *path, GError **error);
void matrix__free(struct matrix *matrix);
typedef struct matrix matrix_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(matrix_t, matrix__free)

/* The entry @name, in any letter case, of "variants", "profiles" or "test_sets"; or NULL. */
json_t *matrix__get(const struct matrix *matrix, const char *section, const char *name);

/* The names in such a section, with commas. */
char *matrix__choices(const struct matrix *matrix, const char *section);
