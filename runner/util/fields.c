#include "util/fields.h"

#include "util/text.h"

/* Returns NULL if @member is to be left out. */
static json_t *write_member(const struct field *field, const void *member)
{
	bool always = field->flags & (FIELD_ALWAYS | FIELD_REQUIRED);

	switch (field->type) {
	case FIELD_STRING:
		return json_string(*(char *const *)member ?: (always ? "" : NULL));
	case FIELD_STRV:
		return always || *(GStrv *)member ? json__from_strv(*(GStrv *)member) : NULL;
	case FIELD_BOOL:
		return always || *(bool *)member ? json_boolean(*(bool *)member) : NULL;
	case FIELD_UINT:
		return json_integer(*(unsigned int *)member);
	case FIELD_INT64:
		return json_integer(*(gint64 *)member);
	case FIELD_DOUBLE:
		return json_real(*(double *)member);
	case FIELD_JSON:
		return json_incref(*(json_t **)member);
	}
	g_assert_not_reached();
}

json_t *fields__to_json(const struct field *fields, const void *object)
{
	json_t *json = json_object();

	for (const struct field *field = fields; field->key; field++)
		json_object_set_new(json, field->key,
				    write_member(field, (const char *)object + field->offset));
	return json;
}

static void clear_member(const struct field *field, void *member)
{
	if (field->type == FIELD_STRING)
		g_clear_pointer((char **)member, g_free);
	else if (field->type == FIELD_STRV)
		g_clear_pointer((GStrv *)member, g_strfreev);
	else if (field->type == FIELD_JSON)
		g_clear_pointer((json_t **)member, json_decref);
}

/* Returns whether the value is of the right type. */
static bool read_member(const struct field *field, void *member, const json_t *json)
{
	json_t *value = json_object_get(json, field->key);
	bool raw = field->flags & FIELD_RAW;

	if (!value || (field->type == FIELD_JSON && !json_is_object(value)))
		return false;
	clear_member(field, member);
	switch (field->type) {
	case FIELD_STRING:
		*(char **)member =
			raw ? g_strdup(json_string_value(value)) : json__line(json, field->key);
		return json_is_string(value);
	case FIELD_STRV:
		*(GStrv *)member = raw ? json__to_strv(value) : json__lines(json, field->key);
		return *(GStrv *)member;
	case FIELD_BOOL:
		*(bool *)member = json_is_true(value);
		return json_is_boolean(value);
	case FIELD_UINT:
		*(unsigned int *)member = json_integer_value(value);
		return json_is_integer(value);
	case FIELD_INT64:
		*(gint64 *)member = json_integer_value(value);
		return json_is_integer(value);
	case FIELD_DOUBLE:
		*(double *)member = json_number_value(value);
		return json_is_number(value);
	case FIELD_JSON:
		*(json_t **)member = json_incref(value);
		return true;
	}
	g_assert_not_reached();
}

bool fields__read(const struct field *fields, void *object, const json_t *json)
{
	for (const struct field *field = fields; field->key; field++) {
		if (!read_member(field, (char *)object + field->offset, json) &&
		    field->flags & FIELD_REQUIRED)
			return false;
	}
	return true;
}

void fields__clear(const struct field *fields, void *object)
{
	for (const struct field *field = fields; field->key; field++)
		clear_member(field, (char *)object + field->offset);
}
