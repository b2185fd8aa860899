/* jansson, joined to GLib's types. */
#pragma once

#include <jansson.h>

#include "util/base.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The string at @key, or NULL. It belongs to @object. */
static inline const char *json__string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static inline bool json__flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static inline json_int_t json__integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* Walk the items of an array, which may be NULL. The index of @item is in item_at. */
#define for_each_json(item, array)                                                          \
	for (json_t * item, *item##_all = (json_t *)(array); item##_all; item##_all = NULL) \
		for (size_t item##_at = 0; (item = json_array_get(item##_all, item##_at));  \
		     item##_at++)

/* Walk the members of an object, which may be NULL. */
#define for_each_member(key, value, object)                                                      \
	for (json_t * value, *value##_all = (json_t *)(object); value##_all; value##_all = NULL) \
		for (const char *key = json_object_iter_key(json_object_iter(value##_all));      \
		     (key) && ((value) = json_object_iter_value(json_object_key_to_iter(key)));  \
		     (key) = json_object_iter_key(                                               \
			     json_object_iter_next(value##_all, json_object_key_to_iter(key))))

/* A copy of the string at @key as one printable line, or NULL. */
char *json__line(const json_t *object, const char *key);

/* The same for each string of the array at @key. NULL if there are none. */
GStrv json__lines(const json_t *object, const char *key);

/* A string or an array of them, to a vector; NULL for anything else. And back. */
GStrv json__to_strv(const json_t *value);
json_t *json__from_strv(char *const *strv);
json_t *json__from_strings(const GPtrArray *strings);

/* Read a file, and replace one atomically. */
json_t *json__load(const char *path, GError **error);
bool json__save(const json_t *value, const char *path, GError **error);

/* For people and scripts alike. */
#define JSON_READABLE (JSON_INDENT(1) | JSON_REAL_PRECISION(8))
void json__print(const json_t *value, FILE *out);
