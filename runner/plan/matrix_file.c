/* Reads a matrix, with all that it extends, and has it checked. */
#include "plan/matrix.h"

#include "plan/schema.h"

#define MEGABYTES_MAX 1

/* As an editor may have saved it: with a byte-order mark, or as UTF-16. */
static char *read_text(const char *path, gsize *length, GError **error)
{
	const size_t limit = MEGABYTES_MAX << 20;
	g_autoptr(FILE) file = fopen(path, "re");
	g_autofree char *bytes = g_malloc0(limit + 2);
	size_t skip;

	*length = file ? fread(bytes, 1, limit + 1, file) : 0;
	if (!file || ferror(file))
		return bad_input_ptr(error, "%s: %s", path, g_strerror(errno));
	if (*length > limit || g_str_has_prefix(bytes, "\xff\xfe") ||
	    g_str_has_prefix(bytes, "\xfe\xff"))
		return bad_input_ptr(error, "%s: %s", path,
				     *length > limit ?
					     "it is larger than " G_STRINGIFY(MEGABYTES_MAX) " MB" :
					     "it is in UTF-16; save it as UTF-8");
	skip = g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0;
	*length -= skip;
	return g_memdup2(bytes + skip, *length + 1);
}

/* A copy of @value with its keys in lower case. *@clash is set to a key that then comes twice. */
static json_t *fold_keys(json_t *value, const char **clash)
{
	json_t *copy;

	if (json_is_array(value)) {
		copy = json_array();
		for_each_json(element, value)
			json_array_append_new(copy, fold_keys(element, clash));
		return copy;
	}
	if (!json_is_object(value))
		return json_incref(value);
	copy = json_object();
	for_each_member(key, item, value) {
		g_autofree char *lower = g_ascii_strdown(key, -1);

		if (json_object_get(copy, lower))
			*clash = key;
		json_object_set_new(copy, lower, fold_keys(item, clash));
	}
	return copy;
}

static json_t *read_json(const char *path, GError **error)
{
	gsize length;
	g_autofree char *text = read_text(path, &length, error);
	json_error_t problem;
	g_autoptr(json_t) json =
		text ? json_loadb(text, length, JSON_REJECT_DUPLICATES, &problem) : NULL;
	const char *clash = NULL;
	g_autoptr(json_t) folded = json ? fold_keys(json, &clash) : NULL;

	if (text && !json)
		bad_input(error, "%s:%d: %s", path, MAX(problem.line, 1), problem.text);
	else if (clash)
		bad_input(error, "%s: the key \"%s\" comes twice, in different letter cases", path,
			  clash);
	return clash ? NULL : g_steal_pointer(&folded);
}

/* Add @layer's @key to @json. Entries replace those of their names, and rules come after. */
static void merge(json_t *json, const json_t *layer, const char *key)
{
	json_t *old = json_object_get(json, key), *new = json_object_get(layer, key);

	if (json_is_object(old) && json_is_object(new))
		json_object_update(old, new);
	else if (json_is_array(old) && json_is_array(new) && strcmp(key, "hosts") != 0)
		json_array_extend(old, new);
	else if (new)
		json_object_set_new(json, key, json_copy(new));
}

static void merge_all(json_t *json, json_t *layer)
{
	for_each_member(key, value, layer)
		merge(json, layer, key);
}

static struct matrix *load(const char *path, json_t *known, GError **error)
{
	g_autoptr(matrix_t) matrix = g_new(struct matrix, 1);
	g_autoptr(json_t) own = read_json(path, error);
	g_autofree char *shipped = self__shipped(MATRIX_FILE);

	*matrix = (struct matrix){
		.path = g_strdup(path),
		.json = json_object(),
		.known = json_incref(known),
	};
	if (!own)
		return NULL;
	if (json_object_get(own, "extends") && strcmp(path, shipped) != 0) {
		matrix->shipped = load(shipped, known, error);
		if (!matrix->shipped)
			return NULL;
		merge_all(matrix->json, matrix->shipped->json);
	} else {
		merge(matrix->json, known, "test_sets");
	}
	merge_all(matrix->json, own);
	return schema__validate(matrix, own, error) ? g_steal_pointer(&matrix) : NULL;
}

/*
 * Add the arguments of make that @text stands for. "A=1 B=1" is two, and "EXTRA_CFLAGS=-O0 -g" is
 * one. False if it could be meant either way.
 */
static bool add_arguments(GPtrArray *arguments, const char *text)
{
	g_autoptr(GPtrArray) words = strings__new(NULL);
	unsigned int assignments = 0;
	bool several;

	strings__split(words, text, NULL);
	for_each_string(word, strings__strv(words))
		assignments += text__has(REGEX(MAKE_ASSIGNMENT), word);
	several = assignments > 1 && assignments == words->len;
	strings__extend(arguments, several ? strings__strv(words) : STRV(text));
	return several || assignments <= 1;
}

static void split_arguments(const struct matrix *matrix)
{
	for_each_member(name, variant, json_object_get(matrix->json, "variants")) {
		g_auto(GStrv) texts = json__to_strv(json_object_get(variant, "make"));
		g_autoptr(GPtrArray) arguments = strings__new(NULL);

		for_each_string(text, texts) {
			if (!add_arguments(arguments, text))
				say("%s: variants.%s.make: \"%s\" is one argument; give a list if it is meant as several",
				    matrix->path, name, text);
		}
		if (texts)
			json_object_set_new(variant, "make", json__from_strings(arguments));
	}
}

struct matrix *matrix__load(const char *path, const char *known, GError **error)
{
	g_autofree char *known_path = self__shipped(known);
	g_autoptr(json_t) json = read_json(known_path, error);
	g_autoptr(matrix_t) matrix = json ? load(path, json, error) : NULL;

	if (!matrix || !schema__validate_known(matrix, known_path, error))
		return NULL;
	split_arguments(matrix);
	merge(matrix->json, json, "expect");
	merge(matrix->json, json, "flaky");
	return g_steal_pointer(&matrix);
}
