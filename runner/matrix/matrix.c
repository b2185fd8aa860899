#include "matrix/matrix.h"

#include <errno.h>

#include "matrix/schema.h"
#include "util/args.h"
#include "util/file.h"

#define MEGABYTES_MAX 1

/* As an editor may have saved it: with a byte-order mark, or as UTF-16. */
static char *read_text(const char *path, gsize *length, GError **error)
{
	const size_t limit = MEGABYTES_MAX << 20;
	g_autoptr(FILE) file = fopen(path, "re");
	g_autofree char *bytes = g_malloc0(limit + 2);
	size_t skip;

	*length = file ? fread(bytes, 1, limit + 1, file) : 0;
	if (!file || ferror(file)) {
		g_set_error(error, DM_ERROR, DM_ERROR_INPUT, "%s: %s", path, g_strerror(errno));
		return NULL;
	}
	if (*length > limit || g_str_has_prefix(bytes, "\xff\xfe") ||
	    g_str_has_prefix(bytes, "\xfe\xff")) {
		g_set_error(error, DM_ERROR, DM_ERROR_INPUT, "%s: %s", path,
			    *length > limit ?
				    "it is larger than " G_STRINGIFY(MEGABYTES_MAX) " MB" :
				    "it is in UTF-16; save it as UTF-8");
		return NULL;
	}
	skip = g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0;
	*length -= skip;
	return g_memdup2(bytes + skip, *length + 1);
}

/* A copy of @value with its keys in lower case. *@clash is set to a key that then comes twice. */
static json_t *fold_keys(json_t *value, const char **clash)
{
	json_t *copy, *item;
	const char *key;
	size_t i;

	if (json_is_array(value)) {
		copy = json_array();
		json_array_foreach(value, i, item)
			json_array_append_new(copy, fold_keys(item, clash));
		return copy;
	}
	if (!json_is_object(value))
		return json_incref(value);
	copy = json_object();
	json_object_foreach(value, key, item) {
		g_autofree char *lower = g_ascii_strdown(key, -1);

		if (json_object_get(copy, lower))
			*clash = key;
		json_object_set_new(copy, lower, fold_keys(item, clash));
	}
	return copy;
}

static bool parse(struct matrix *matrix, const char *text, size_t length, GError **error)
{
	json_error_t problem;
	g_autoptr(json_t) json = json_loadb(text, length, JSON_REJECT_DUPLICATES, &problem);
	const char *clash = NULL;

	if (!json)
		return bad_input(error, "%s:%d: %s", matrix->path, MAX(problem.line, 1),
				 problem.text);
	matrix->json = fold_keys(json, &clash);
	if (clash)
		return bad_input(error, "%s: the key \"%s\" comes twice, in different letter cases",
				 matrix->path, clash);
	return schema__check(matrix, error);
}

struct matrix *matrix__load(const char *path, GError **error)
{
	g_autoptr(matrix_t) matrix = g_new0(struct matrix, 1);
	gsize length;
	g_autofree char *text = read_text(path, &length, error);

	matrix->path = g_strdup(path);
	if (!text || !parse(matrix, text, length, error))
		return NULL;
	return g_steal_pointer(&matrix);
}

void matrix__free(struct matrix *matrix)
{
	if (!matrix)
		return;
	g_free(matrix->path);
	json_decref(matrix->json);
	g_free(matrix);
}

json_t *matrix__get(const struct matrix *matrix, const char *section, const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);

	return json_object_get(json_object_get(matrix->json, section), lower);
}

char *matrix__choices(const struct matrix *matrix, const char *section)
{
	g_autoptr(args_t) names = args__new(NULL);
	const char *name;
	json_t *entry;

	json_object_foreach(json_object_get(matrix->json, section), name, entry)
		args__add(names, name);
	return args__join(names, ", ");
}
