/*
 * Checksums of sequences of items, delimited so that different sequences never give the same input.
 */
#pragma once

#include "util/base.h"

void digest__text(GChecksum *sum, const char *text);
bool digest__contents(GChecksum *sum, const char *path, GError **error);

/* The SHA-256 of @texts. */
char *digest__of(const char *const *texts);

/* The same of the contents of the file @path, or NULL if it cannot be read. */
char *digest__of_file(const char *path);

/*
 * The same of what the ELF file @path loads, but for its build id. Debug information is left out.
 * NULL if it has no such sections.
 */
char *digest__of_program(const char *path);
