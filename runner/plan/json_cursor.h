/* Walking a matrix to check it, so that an error can say where it is. */
#pragma once

#include "plan/matrix.h"

/* A value under examination, and the way to it. */
struct json_cursor {
	const struct matrix *matrix; /* in which names are looked up */
	const char *path; /* of the file that is walked */
	const struct json_cursor *parent;
	const char *key; /* NULL in an array */
	size_t index;
	json_t *value;
	GError **error;
};

typedef bool validator(const struct json_cursor *cursor);

struct json_key {
	const char *key;
	validator *validate;
	/* If the key has several values, this calls @validate for each. Otherwise it is NULL. */
	bool (*each)(const struct json_cursor *cursor, validator *validate);
};

/* Set the error, after the file's name and the way to @cursor, and return false. */
bool json_cursor__error(const struct json_cursor *cursor, const char *format, ...)
	G_GNUC_PRINTF(2, 3);

/* Of a list; of a list that is not empty, or a lone value; and of an object. */
bool json_cursor__each_item(const struct json_cursor *cursor, validator *validate);
bool json_cursor__one_or_more(const struct json_cursor *cursor, validator *validate);
bool json_cursor__each_member(const struct json_cursor *cursor, validator *validate);

/* Is it an object with no keys but @fields, which end with an empty one, and do those check? */
bool json_cursor__has_fields(const struct json_cursor *cursor, const struct json_key *fields);

/* Has it all of @keys? */
bool json_cursor__has_keys(const struct json_cursor *cursor, const char *const *keys);
