/* Unpacking an archive that is not trusted, within limits. */
#pragma once

#include "util/base.h"

/* Unpack @archive into the empty folder @dest. An entry that would land outside it is an error. */
bool unpack(const char *archive, const char *dest, GError **error);

/* Copy the file @from to @to, without the compression that it may have. */
bool decompress(const char *from, const char *to, GError **error);

/* The same, into the open file @to. */
bool decompress_into(const char *from, FILE *to, GError **error);

/* Write the file @from to @to, with zstd. */
bool compress_zstd(const char *from, const char *to, GError **error);
