#pragma once

#include "matrix/matrix.h"

/* An error names the file, the key and the valid choices. */
bool schema__check(const struct matrix *matrix, GError **error);
