#include "util/json.h"

#include "util/file.h"
#include "util/text.h"

char *json__line(const json_t *object, const char *key)
{
	const char *text = json__string(object, key);

	return text ? text__one_line(text) : NULL;
}

GStrv json__to_strv(const json_t *value)
{
	g_autoptr(GStrvBuilder) strv = g_strv_builder_new();
	json_t *item;
	size_t i;

	if (json_is_string(value))
		g_strv_builder_add(strv, json_string_value(value));
	else if (!json_is_array(value))
		return NULL;
	json_array_foreach(value, i, item) {
		if (!json_is_string(item))
			return NULL;
		g_strv_builder_add(strv, json_string_value(item));
	}
	return g_strv_builder_end(strv);
}

json_t *json__from_strv(char *const *strv)
{
	json_t *array = json_array();

	for_each_string(item, strv)
		json_array_append_new(array, json_string(item));
	return array;
}

/* json_load_file() locks its stream for each byte, which doubles the time. */
json_t *json__load(const char *path, GError **error)
{
	g_autoptr(GBytes) bytes = file__bytes(path);
	json_error_t problem;
	json_t *value = bytes ? json_loadb(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
					   0, &problem) :
				NULL;

	if (!value)
		g_set_error(error, DM_ERROR, DM_ERROR_INPUT, "%s: %s", path,
			    bytes ? problem.text : "it cannot be read");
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
