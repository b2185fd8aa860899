/* Tables of the members of a struct, from which it is written as JSON, read back and freed. */
#pragma once

#include "util/json.h"

enum field_type {
	FIELD_STRING,
	FIELD_STRV,
	FIELD_BOOL,
	FIELD_UINT,
	FIELD_INT64,
	FIELD_DOUBLE,
	FIELD_JSON, /* an object */
};

/* By default, NULL and false are left out, and each string is read as one printable line. */
enum field_flags {
	FIELD_RAW = 1, /* its strings are read as they are */
	FIELD_ALWAYS = 2, /* it is written even if it is unset */
	FIELD_REQUIRED = 4, /* likewise, and JSON without it is damaged */
};

/* A table ends with an entry that has no key. */
struct field {
	const char *key;
	size_t offset;
	enum field_type type;
	enum field_flags flags;
};

/* clang-format off */
#define FIELD(tag, member, key, flags)                                                    \
	{ key, offsetof(struct tag, member),                                              \
	  _Generic(((struct tag *)0)->member, char *: FIELD_STRING, char **: FIELD_STRV,  \
		   bool: FIELD_BOOL, unsigned int: FIELD_UINT, gint64: FIELD_INT64,       \
		   double: FIELD_DOUBLE, json_t *: FIELD_JSON),                           \
	  flags }
/* clang-format on */

json_t *fields__to_json(const struct field *fields, const void *object);

/* A member that @json lacks keeps its value. Returns false if it is a required one. */
bool fields__read(const struct field *fields, void *object, const json_t *json);

/* Free what the members point to. */
void fields__clear(const struct field *fields, void *object);
