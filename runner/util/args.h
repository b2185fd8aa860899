/* An argument vector that grows. */
#pragma once

#include "util/base.h"

typedef GPtrArray args_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(args_t, g_ptr_array_unref)

/* @words may be NULL. They are copied. */
args_t *args__new(const char *const *words);
void args__extend(args_t *args, const char *const *words);
void args__printf(args_t *args, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define args__add(args, ...) args__extend(args, STRV(__VA_ARGS__))

/* Add the words of @text as a shell would split and unquote them, without expanding any. */
bool args__split(args_t *args, const char *text, GError **error);

/* NULL-terminated, and good until @args next changes. */
static inline const char *const *args__strv(const args_t *args)
{
	return (const char *const *)args->pdata;
}

static inline bool args__empty(const args_t *args)
{
	return !args__strv(args)[0];
}

char *args__join(const args_t *args, const char *separator);
