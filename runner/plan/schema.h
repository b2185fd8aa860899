/* The keys and values of a matrix. An error names the file, the key and the valid choices. */
#pragma once

#include "plan/matrix.h"

/* Check the file's @own JSON, which has been merged into @matrix. */
bool schema__validate(const struct matrix *matrix, json_t *own, GError **error);

/* The same for the project's file of rules, which is at @path. */
bool schema__validate_known(const struct matrix *matrix, const char *path, GError **error);
