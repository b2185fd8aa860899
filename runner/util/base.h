/* The system's headers, dm's error domain and some loops. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DM_ERROR g_quark_from_static_string("dm")

/* Who is at fault. An error of any other domain counts as the machine's. */
enum dm_error {
	DM_ERROR_INPUT, /* the command line, the matrix or the source */
	DM_ERROR_NO_PROJECT, /* the source, which was read whole, and has not what is to be built */
	DM_ERROR_MACHINE,
};

/* Set @error and yield false, so that "return bad_input(...)" ends a bool function. */
#define bad_input(error, ...) error__set(error, DM_ERROR_INPUT, __VA_ARGS__)
#define bad_machine(error, ...) error__set(error, DM_ERROR_MACHINE, __VA_ARGS__)
#define error__set(error, code, ...)                             \
	({                                                       \
		g_set_error(error, DM_ERROR, code, __VA_ARGS__); \
		false;                                           \
	})

/* The same for a function that returns a pointer. */
#define bad_input_ptr(error, ...) (bad_input(error, __VA_ARGS__), NULL)
#define bad_machine_ptr(error, ...) (bad_machine(error, __VA_ARGS__), NULL)

/* Walk a GPtrArray, which holds no NULL. */
#define for_each(type, item, array)                                             \
	for (type * item, **item##_at = (type **)(array)->pdata;                \
	     item##_at && item##_at < (type **)(array)->pdata + (array)->len && \
	     (item = *item##_at);                                               \
	     item##_at++)

/* Add a copy of the struct @value to a GPtrArray, and yield the copy. */
#define array__add_copy(array, value) array__add_bytes(array, &(value), sizeof(value))

static inline void *array__add_bytes(GPtrArray *array, const void *bytes, size_t size)
{
	void *copy = g_memdup2(bytes, size);

	g_ptr_array_add(array, copy);
	return copy;
}

/* Walk a NULL-terminated vector of strings, which may itself be NULL. */
#define for_each_string(item, strv)                                             \
	for (const char *const *item##_at = (const char *const *)(strv), *item; \
	     item##_at && (item = *item##_at); item##_at++)

/* Walk the keys of a GHashTable, which has no NULL among them. */
#define for_each_key(type, item, table)                                                     \
	for (GHashTableIter item##_at, *item##_once = hash_table__start(&item##_at, table); \
	     item##_once; item##_once = NULL)                                               \
		for (type * item; g_hash_table_iter_next(&item##_at, (void **)&item, NULL);)

static inline GHashTableIter *hash_table__start(GHashTableIter *iter, GHashTable *table)
{
	g_hash_table_iter_init(iter, table);
	return iter;
}

/* A vector of strings, written in place. */
#define STRV(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* C does not convert a GStrv to a vector of constant strings by itself. */
static inline const char *const *const_strv(char *const *strv)
{
	return (const char *const *)strv;
}
