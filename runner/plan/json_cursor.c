#include "plan/json_cursor.h"

static void append_path(GString *path, const struct json_cursor *cursor)
{
	if (!cursor->parent)
		return;
	append_path(path, cursor->parent);
	if (cursor->key)
		g_string_append_printf(path, "%s%s", path->len ? "." : "", cursor->key);
	else
		g_string_append_printf(path, "[%zu]", cursor->index);
}

bool json_cursor__error(const struct json_cursor *cursor, const char *format, ...)
{
	g_autoptr(GString) message = g_string_new(NULL);
	va_list args;

	append_path(message, cursor);
	g_string_append(message, message->len ? ": " : "");
	va_start(args, format);
	g_string_append_vprintf(message, format, args);
	va_end(args);
	return bad_input(cursor->error, "%s: %s", cursor->path, message->str);
}

static bool descend(const struct json_cursor *parent, size_t index, json_t *value,
		    struct json_key field)
{
	const struct json_cursor cursor = {
		.matrix = parent->matrix,
		.path = parent->path,
		.parent = parent,
		.key = field.key,
		.index = index,
		.value = value,
		.error = parent->error,
	};

	return field.each ? field.each(&cursor, field.validate) : field.validate(&cursor);
}

bool json_cursor__each_item(const struct json_cursor *cursor, validator *validate)
{
	if (!json_is_array(cursor->value))
		return json_cursor__error(cursor, "must be a list, in [ ]");
	for_each_json(item, cursor->value) {
		if (!descend(cursor, item_at, item, (struct json_key){ .validate = validate }))
			return false;
	}
	return true;
}

bool json_cursor__one_or_more(const struct json_cursor *cursor, validator *validate)
{
	if (!json_is_array(cursor->value))
		return validate(cursor);
	return json_array_size(cursor->value) ? json_cursor__each_item(cursor, validate) :
						json_cursor__error(cursor, "must not be empty");
}

bool json_cursor__each_member(const struct json_cursor *cursor, validator *validate)
{
	if (!json_is_object(cursor->value))
		return json_cursor__error(cursor, "must be an object, in { }");
	for_each_member(key, member, cursor->value) {
		if (!descend(cursor, 0, member, (struct json_key){ key, validate, NULL }))
			return false;
	}
	return true;
}

bool json_cursor__has_fields(const struct json_cursor *cursor, const struct json_key *fields)
{
	g_autoptr(GPtrArray) keys = strings__new(NULL);
	g_autofree char *choices = NULL;

	if (!json_is_object(cursor->value))
		return json_cursor__error(cursor, "must be an object, in { }");
	for (const struct json_key *field = fields; field->key; field++)
		strings__add(keys, field->key);
	choices = strings__join(keys, ", ");
	for_each_member(key, member, cursor->value) {
		if (!strings__has(keys, key))
			return json_cursor__error(cursor, "unknown key \"%s\"; choose from %s", key,
						  choices);
	}
	for (const struct json_key *field = fields; field->key; field++) {
		json_t *member = json_object_get(cursor->value, field->key);

		if (member && !descend(cursor, 0, member, *field))
			return false;
	}
	return true;
}

bool json_cursor__has_keys(const struct json_cursor *cursor, const char *const *keys)
{
	for_each_string(key, keys) {
		if (!json_object_get(cursor->value, key))
			return json_cursor__error(cursor, "needs \"%s\"", key);
	}
	return true;
}
