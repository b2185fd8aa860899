#include "util/json.h"

#include "util/text.h"

char *json__line(const json_t *object, const char *key)
{
	const char *text = json__string(object, key);

	return text ? text__one_line(text) : NULL;
}

GStrv json__to_strv(const json_t *value)
{
	g_autoptr(GStrvBuilder) strv = g_strv_builder_new();

	if (json_is_string(value))
		g_strv_builder_add(strv, json_string_value(value));
	else if (!json_is_array(value))
		return NULL;
	for_each_json(item, value) {
		if (!json_is_string(item))
			return NULL;
		g_strv_builder_add(strv, json_string_value(item));
	}
	return g_strv_builder_end(strv);
}

GStrv json__lines(const json_t *object, const char *key)
{
	GStrv lines = json__to_strv(json_object_get(object, key));

	for (char **line = lines; line && *line; line++)
		text__set(line, text__one_line(*line));
	return lines;
}

json_t *json__from_strv(char *const *strv)
{
	json_t *array = json_array();

	for_each_string(item, strv)
		json_array_append_new(array, json_string(item));
	return array;
}

json_t *json__from_strings(const GPtrArray *strings)
{
	return json__from_strv((char **)strings->pdata);
}

/* json_load_file() reads a byte at a time, which is too slow for a run of many cached cells. */
json_t *json__load(const char *path, GError **error)
{
	g_autoptr(GError) unread = NULL;
	g_autofree char *text = NULL;
	json_error_t problem;
	json_t *value;
	gsize size;

	if (!g_file_get_contents(path, &text, &size, &unread))
		return bad_input_ptr(error, "%s", unread->message);
	value = json_loadb(text, size, 0, &problem);
	if (!value)
		bad_input(error, "%s: %s", path, problem.text);
	return value;
}

bool json__save(const json_t *value, const char *path, GError **error)
{
	g_autofree char *text = json_dumps(value, JSON_COMPACT);

	return g_file_set_contents(path, text, -1, error);
}

void json__print(const json_t *value, FILE *out)
{
	json_dumpf(value, out, JSON_READABLE);
	fputc('\n', out);
}
