#include "plan/matrix.h"

#include "model/cell.h"
#include "plan/condition.h"

/* With these, the cell would not be what its name says, or would leave no binary to test. */
static bool is_custom_argument(const char *word, GError **error)
{
	g_autofree char *own = text__capture(word, "\\A[?]?(CC|LTO|O|OUTPUT)[:+?]?=");

	if (!text__has(REGEX(MAKE_ASSIGNMENT), word))
		return bad_input(error,
				 "--make: \"%s\" is not NAME=VALUE; quote a value that has spaces, "
				 "as in --make \"EXTRA_CFLAGS='-O0 -g'\"",
				 word);
	if (own && strchr("CL", *own))
		return bad_input(error, "--make: dm sets %s itself; use %s", own,
				 *own == 'C' ? "--cc" : "--lto");
	return !own || bad_input(error, "--make: dm sets %s itself", own);
}

bool matrix__add_custom(struct matrix *matrix, const char *const *texts, GError **error)
{
	g_autoptr(GPtrArray) words = strings__new(NULL);

	for_each_string(text, texts) {
		g_autofree char *printable = g_strdelimit(text__printable(text, -1), "\n", ' ');
		g_autoptr(GError) problem = NULL;

		if (!strings__split(words, printable, &problem))
			return bad_input(error, "--make: %s", problem->message);
	}
	for_each_string(word, strings__strv(words)) {
		if (!is_custom_argument(word, error))
			return false;
	}
	json_object_set_new(json_object_get(matrix->json, "variants"), CUSTOM_VARIANT,
			    json_pack("{so}", "make", json__from_strings(words)));
	return words->len || bad_input(error, "--make needs arguments, as in --make 'DEBUG=1'");
}

void matrix__free(struct matrix *matrix)
{
	if (!matrix)
		return;
	g_free(matrix->path);
	json_decref(matrix->json);
	json_decref(matrix->known);
	matrix__free(matrix->shipped);
	g_free(matrix);
}

json_t *matrix__get(const struct matrix *matrix, const char *section, const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);

	return json_object_get(json_object_get(matrix->json, section), lower);
}

json_t *matrix__parent(const struct matrix *matrix, const json_t *profile)
{
	const char *name = json__string(profile, "extends");
	json_t *parent = name ? matrix__get(matrix, "profiles", name) : NULL;

	if (parent && parent == profile && matrix->shipped)
		return matrix__get(matrix->shipped, "profiles", name) ?: parent;
	return parent;
}

char *matrix__choices(const struct matrix *matrix, const char *section)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);

	for_each_member(name, entry, json_object_get(matrix->json, section))
		strings__add(names, name);
	return strings__join(names, ", ");
}

static GPtrArray *test_words(const json_t *json)
{
	json_t *sets = json_object_get(json, "test_sets");
	GPtrArray *all = strings__new(NULL);

	for_each_member(name, set, sets) {
		g_auto(GStrv) words = json__to_strv(set);

		strings__extend(all, const_strv(words));
	}
	return all;
}

GStrv matrix__own_test_words(const struct matrix *matrix)
{
	g_autoptr(GPtrArray) all = test_words(matrix->json);
	g_autoptr(GPtrArray) seen = test_words(matrix->known);
	unsigned int shipped = seen->len;

	for_each_string(word, strings__strv(all))
		strings__add_once(seen, word);
	return g_strdupv((char **)seen->pdata + shipped);
}

bool matrix__leaves_to_source(const struct matrix *matrix, const char *name)
{
	g_auto(GStrv) globs = json__to_strv(json_object_get(matrix->known, "source_variants"));

	return !matrix__get(matrix, "variants", name) &&
	       (text__matches(FROM_SOURCE, name) || text__matches_any(const_strv(globs), name));
}

void matrix__apply_source(struct matrix *matrix, const char *dir)
{
	for_each_string(key, STRV("expect", "flaky")) {
		json_t *entries = json_object_get(matrix->json, key);

		for (size_t i = json_array_size(entries); i--;) {
			if (!conditions__hold_in_source(json_array_get(entries, i), dir))
				json_array_remove(entries, i);
		}
	}
}
