/* Lists of strings, such as a command's arguments: GPtrArrays that own them and end with NULL. */
#pragma once

#include "util/base.h"

/* @words may be NULL. They are copied. */
GPtrArray *strings__new(const char *const *words);
void strings__extend(GPtrArray *strings, const char *const *words);
#define strings__add(strings, ...) strings__extend(strings, STRV(__VA_ARGS__))
#define strings__printf(strings, ...) g_ptr_array_add(strings, g_strdup_printf(__VA_ARGS__))

/* Add the words of @text as a shell would split and unquote them, without expanding any. */
bool strings__split(GPtrArray *strings, const char *text, GError **error);

void strings__sort(GPtrArray *strings);

bool strings__has(const GPtrArray *strings, const char *word);

/* Add @word unless it is there already, and return whether it was added. */
bool strings__add_once(GPtrArray *strings, const char *word);

/* A hash table that owns its keys, which are strings. @free_value may be NULL. */
GHashTable *string_table__new(GDestroyNotify free_value);

/* The same, but sorted. */
GTree *string_tree__new(GDestroyNotify free_value);

/* Lists with no empty string can be stored in one. @all borrows from @list, which may be NULL. */
void strings__put_list(GPtrArray *all, const GPtrArray *list);

/* Take such a list out of the vector at *@next, which then points to what follows it. */
GPtrArray *strings__take_list(char ***next);

/* The vector is good until @strings next changes. */
static inline const char *const *strings__strv(const GPtrArray *strings)
{
	return (const char *const *)strings->pdata;
}

static inline char *strings__join(const GPtrArray *strings, const char *separator)
{
	return g_strjoinv(separator, (char **)strings->pdata);
}
