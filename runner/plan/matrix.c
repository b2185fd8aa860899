#include "plan/matrix.h"

#include <errno.h>

#include "model/cell.h"
#include "plan/condition.h"
#include "plan/json_cursor.h"
#include "util/file.h"
#include "util/self.h"
#include "util/strings.h"
#include "util/text.h"

#define EXTENDS_MAX 16

static bool is_text(const struct json_cursor *cursor)
{
	return json_string_length(cursor->value) ||
	       json_cursor__error(cursor, "must be a string, and not empty");
}

static bool is_texts(const struct json_cursor *cursor)
{
	return json_cursor__one_or_more(cursor, is_text);
}

/* A name of @section's, or one of the @built_in ones, which may be NULL. */
static bool is_named_in(const struct json_cursor *cursor, const char *section,
			const char *const *built_in, bool glob)
{
	const char *value = json_string_value(cursor->value), *name;
	g_autoptr(GPtrArray) names = NULL;
	g_autofree char *choices = NULL;
	json_t *entry;

	if (value && matrix__get(cursor->matrix, section, value))
		return true;
	names = strings__new(built_in);
	json_object_foreach(json_object_get(cursor->matrix->json, section), name, entry)
		strings__add(names, name);
	for_each_string(known, strings__strv(names)) {
		if (value &&
		    (glob ? text__matches(value, known) : !g_ascii_strcasecmp(value, known)))
			return true;
	}
	choices = strings__join(names, ", ");
	if (!value)
		return json_cursor__error(cursor, "must be one of %s", choices);
	return json_cursor__error(cursor, "\"%s\" is unknown; choose from %s", value, choices);
}

/* In these lists an axis matches cells. Elsewhere it makes them. */
static bool takes_globs(const struct json_cursor *cursor)
{
	for (; cursor->parent; cursor = cursor->parent) {
		if (!cursor->key &&
		    g_strv_contains(STRV("exclude", "expect", "flaky"), cursor->parent->key))
			return true;
	}
	return false;
}

static bool is_compiler(const struct json_cursor *cursor)
{
	g_autofree char *name = g_ascii_strdown(json_string_value(cursor->value) ?: "", -1);

	if (compiler__is_valid(name) ||
	    (takes_globs(cursor) && strpbrk(name, "*?[") &&
	     (name[0] == '*' || g_str_has_prefix(name, "gcc") || compiler__is_clang(name))))
		return true;
	return json_cursor__error(
		cursor, "\"%s\" is no compiler; choose from gcc, clang, gcc-N, clang-N", name);
}

static bool is_compilers(const struct json_cursor *cursor)
{
	return json_cursor__one_or_more(cursor, is_compiler);
}

static bool is_boolean(const struct json_cursor *cursor)
{
	return json_is_boolean(cursor->value) ||
	       json_cursor__error(cursor, "must be true or false");
}

static bool is_booleans(const struct json_cursor *cursor)
{
	return json_cursor__one_or_more(cursor, is_boolean);
}

static bool is_variant_name(const struct json_cursor *cursor)
{
	/* A known failure may name a shipped variant that the user's matrix does not define. */
	if (strcmp(cursor->path, cursor->matrix->path) != 0)
		return is_text(cursor);
	return matrix__leaves_to_source(cursor->matrix, json_string_value(cursor->value) ?: "") ||
	       is_named_in(cursor, "variants", NULL, takes_globs(cursor));
}

static bool is_variant_names(const struct json_cursor *cursor)
{
	return json_cursor__one_or_more(cursor, is_variant_name);
}

static bool is_kernel_globs(const struct json_cursor *cursor)
{
	return takes_globs(cursor) ?
		       is_texts(cursor) :
		       json_cursor__error(
			       cursor,
			       "kernel cells are made by a profile's \"kernel\" and \"boot\"");
}

static bool is_condition(const struct json_cursor *cursor)
{
	g_autofree char *mistake =
		condition__mistake(cursor->key, json_string_value(cursor->value));

	return !mistake || json_cursor__error(cursor, "%s", mistake);
}

static bool is_conditions(const struct json_cursor *cursor)
{
	return json_cursor__each_member(cursor, is_condition);
}

static bool is_source_condition(const struct json_cursor *cursor)
{
	const struct field fields[] = {
		{ "file", is_text }, { "has", is_text }, { "lacks", is_text }, {}
	};

	return json_cursor__has_fields(cursor, fields) &&
	       json_cursor__has_keys(cursor, STRV("file")) &&
	       (json_object_size(cursor->value) > 1 ||
		json_cursor__error(cursor, "needs \"has\" or \"lacks\""));
}

static bool is_source_conditions(const struct json_cursor *cursor)
{
	return json_cursor__one_or_more(cursor, is_source_condition);
}

#define FIELD(key, validate) ((struct field){ key, validate })
#define AXES                                                                                  \
	FIELD("image", is_texts), FIELD("compiler", is_compilers), FIELD("lto", is_booleans), \
		FIELD("variant", is_variant_names)

static bool is_rule(const struct json_cursor *cursor)
{
	const struct field fields[] = {
		AXES, { "kernel", is_kernel_globs }, { "when", is_conditions }, {}
	};

	return json_cursor__has_fields(cursor, fields) &&
	       (json_object_size(cursor->value) ||
		json_cursor__error(cursor, "must name an axis or a condition"));
}

static bool is_rules(const struct json_cursor *cursor)
{
	return json_cursor__each_item(cursor, is_rule);
}

static bool is_subject(const struct json_cursor *cursor)
{
	const char *glob = json_string_value(cursor->value);

	return is_text(cursor) &&
	       (glob[strspn(glob, "*? ")] || json_cursor__error(cursor, "would hide every fault"));
}

static bool is_subjects(const struct json_cursor *cursor)
{
	return json_cursor__one_or_more(cursor, is_subject);
}

static bool is_expectation(const struct json_cursor *cursor)
{
	const struct field fields[] = {
		{ "test", is_subjects },
		{ "check", is_subjects },
		{ "cause", is_subjects },
		{ "detail", is_text },
		{ "reason", is_text },
		AXES,
		{ "kernel", is_texts },
		{ "when", is_conditions },
		{ "source", is_source_conditions },
		{},
	};
	unsigned int subjects = 0;

	if (!json_cursor__has_fields(cursor, fields))
		return false;
	for_each_string(key, STRV("cause", "test", "check"))
		subjects += !!json_object_get(cursor->value, key);
	if (subjects != 1)
		return json_cursor__error(
			cursor, "must name one test, check or cause, so as to hide no other");
	return json_cursor__has_keys(cursor, STRV("reason"));
}

static bool is_expectations(const struct json_cursor *cursor)
{
	return json_cursor__each_item(cursor, is_expectation);
}

static bool is_tries(const struct json_cursor *cursor)
{
	json_int_t tries = json_integer_value(cursor->value);

	return (tries >= TRIES_USUAL && tries <= TRIES_MAX) ||
	       json_cursor__error(cursor, "must be a whole number from %d to %d", TRIES_USUAL,
				  TRIES_MAX);
}

static bool is_flaky_test(const struct json_cursor *cursor)
{
	const struct field fields[] = {
		{ "test", is_text },
		{ "tries", is_tries },
		{ "reason", is_text },
		AXES,
		{ "kernel", is_texts },
		{ "when", is_conditions },
		{ "source", is_source_conditions },
		{},
	};

	return json_cursor__has_fields(cursor, fields) &&
	       json_cursor__has_keys(cursor, STRV("test", "tries", "reason"));
}

static bool is_flaky_tests(const struct json_cursor *cursor)
{
	return json_cursor__each_item(cursor, is_flaky_test);
}

static bool has_plain_name(const struct json_cursor *cursor)
{
	return g_regex_match_simple("^[a-z0-9][a-z0-9_.-]{0,63}\\z", cursor->key, G_REGEX_RAW, 0) ||
	       json_cursor__error(
		       cursor, "a name has up to 64 letters, digits, dots, dashes and underscores");
}

static bool is_test_choice(const struct json_cursor *cursor)
{
	return is_named_in(cursor, "test_sets", STRV("all", "smoke", "none"), false);
}

static bool compiles(const struct json_cursor *cursor, const char *pattern)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, &error);

	return regex || json_cursor__error(cursor, "%s", error->message);
}

static bool is_test_word(const struct json_cursor *cursor)
{
	const char *word = json_string_value(cursor->value);

	return is_text(cursor) &&
	       (!g_str_has_prefix(word, BY_SOURCE) || compiles(cursor, word + strlen(BY_SOURCE)));
}

static bool is_test_set(const struct json_cursor *cursor)
{
	return has_plain_name(cursor) && json_cursor__one_or_more(cursor, is_test_word);
}

static bool is_test_sets(const struct json_cursor *cursor)
{
	return json_cursor__each_member(cursor, is_test_set);
}

static bool is_variant(const struct json_cursor *cursor)
{
	const struct field fields[] = {
		{ "make", is_texts },
		{ "absent", is_texts },
		{ "present", is_texts },
		{ "needs", is_conditions },
		{ "links", is_text },
		{ "tests", is_test_choice },
		{},
	};

	return has_plain_name(cursor) && json_cursor__has_fields(cursor, fields);
}

static bool is_variants(const struct json_cursor *cursor)
{
	return json_cursor__each_member(cursor, is_variant) &&
	       (cursor->matrix->shipped || json_cursor__has_keys(cursor, STRV(DEFAULT_VARIANT)));
}

static bool is_parent(const struct json_cursor *cursor)
{
	const json_t *profile = matrix__parent(cursor->matrix, cursor->parent->value);

	if (!is_named_in(cursor, "profiles", NULL, false))
		return false;
	for (int depth = 0; profile; depth++) {
		if (depth == EXTENDS_MAX)
			return json_cursor__error(cursor,
						  "goes round in a circle, or more than %d deep",
						  EXTENDS_MAX);
		profile = matrix__parent(cursor->matrix, profile);
	}
	return true;
}

static bool is_pick(const struct json_cursor *cursor)
{
	return is_named_in(cursor, "", STRV("all", "newest", "extremes", "newest-and-cross"),
			   false);
}

static bool is_boot(const struct json_cursor *cursor)
{
	const struct field fields[] = {
		AXES, { "when", is_conditions }, { "pick", is_pick }, { "tests", is_test_choice },
		{},
	};

	return json_cursor__has_fields(cursor, fields);
}

static bool is_profile(const struct json_cursor *cursor)
{
	const struct field fields[] = {
		{ "extends", is_parent },     AXES,
		{ "kernel", is_texts },	      { "boot", is_boot },
		{ "clean", is_boolean },      { "coverage", is_boolean },
		{ "unattended", is_boolean }, { "exclude", is_rules },
		{ "include", is_rules },      { "pick", is_pick },
		{ "tests", is_test_choice },  {},
	};

	return has_plain_name(cursor) && json_cursor__has_fields(cursor, fields);
}

static bool is_profiles(const struct json_cursor *cursor)
{
	return json_cursor__each_member(cursor, is_profile);
}

static bool is_format(const struct json_cursor *cursor)
{
	return json_integer_value(cursor->value) == MATRIX_FORMAT ||
	       json_cursor__error(cursor,
				  "must be the whole number %d, the format that this dm reads",
				  MATRIX_FORMAT);
}

static bool is_seconds(const struct json_cursor *cursor)
{
	json_int_t seconds = json_integer_value(cursor->value);

	return (seconds > 0 && seconds <= G_MAXINT) ||
	       json_cursor__error(cursor, "must be a whole number of seconds, from 1");
}

static bool is_hosts(const struct json_cursor *cursor)
{
	return json_cursor__each_item(cursor, is_text);
}

static bool is_shipped(const struct json_cursor *cursor)
{
	return is_named_in(cursor, "", STRV("shipped"), false) &&
	       (cursor->matrix->shipped ||
		json_cursor__error(cursor, "this is the shipped matrix itself"));
}

/* Check the file's @own JSON. An error names the file, the key and the valid choices. */
static bool schema__validate(const struct matrix *matrix, json_t *own, GError **error)
{
	const struct field fields[] = {
		{ "format", is_format },       { "variants", is_variants },
		{ "test_sets", is_test_sets }, { "test_timeout", is_seconds },
		{ "profiles", is_profiles },   { "exclude", is_rules },
		{ "include", is_rules },       { "expect", is_expectations },
		{ "flaky", is_flaky_tests },   { "hosts", is_hosts },
		{ "extends", is_shipped },     {},
	};
	const struct json_cursor top = {
		.matrix = matrix, .path = matrix->path, .value = own, .error = error
	};

	return json_cursor__has_fields(&top, fields) &&
	       (matrix->shipped || json_cursor__has_keys(&top, STRV("variants", "profiles")));
}

static bool is_pattern(const struct json_cursor *cursor)
{
	return is_text(cursor) && compiles(cursor, json_string_value(cursor->value));
}

static bool is_patterns(const struct json_cursor *cursor)
{
	return json_cursor__one_or_more(cursor, is_pattern);
}

static bool is_exception(const struct json_cursor *cursor)
{
	const struct field fields[] = {
		{ "test", is_subjects },   { "needs", is_texts },
		{ "says", is_patterns },   { "then", is_patterns },
		{ "not_run", is_boolean }, { "skips", is_boolean },
		{ "when", is_conditions }, { "source", is_source_conditions },
		{ "reason", is_text },	   {},
	};

	return json_cursor__has_fields(cursor, fields) &&
	       json_cursor__has_keys(cursor, STRV("test", "reason")) &&
	       (json_object_get(cursor->value, "not_run") ||
		json_object_get(cursor->value, "skips") ||
		json_cursor__has_keys(cursor, STRV("needs", "says")));
}

static bool is_exceptions(const struct json_cursor *cursor)
{
	return json_cursor__each_item(cursor, is_exception);
}

static bool is_name_groups(const struct json_cursor *cursor)
{
	return json_cursor__each_item(cursor, is_texts);
}

/* The same for the project's file of rules, which is at @path. */
static bool schema__validate_known(const struct matrix *matrix, const char *path, GError **error)
{
	const struct field fields[] = {
		{ "source_variants", is_texts },
		{ "test_sets", is_test_sets },
		{ "other_names", is_name_groups },
		{ "exceptions", is_exceptions },
		{ "expect", is_expectations },
		{ "flaky", is_flaky_tests },
		{},
	};

	return json_cursor__has_fields(
		&(struct json_cursor){
			.matrix = matrix, .path = path, .value = matrix->known, .error = error },
		fields);
}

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
		g_set_error(error, DM_ERROR, DM_ERROR_INPUT, "%s:%d: %s", path,
			    MAX(problem.line, 1), problem.text);
	else if (clash)
		g_set_error(error, DM_ERROR, DM_ERROR_INPUT,
			    "%s: the key \"%s\" comes twice, in different letter cases", path,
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
	const char *key;
	json_t *value;

	json_object_foreach(layer, key, value)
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
	static GRegex *slot;
	g_autoptr(GPtrArray) words = strings__new(NULL);
	unsigned int assignments = 0;
	bool several;

	strings__split(words, text, NULL);
	for_each_string(word, strings__strv(words))
		assignments += text__has(&slot, "^[?]?[A-Za-z_]\\w*[:+?]?=", word);
	several = assignments > 1 && assignments == words->len;
	strings__extend(arguments, several ? strings__strv(words) : STRV(text));
	return several || assignments <= 1;
}

static void split_arguments(const struct matrix *matrix)
{
	const char *name;
	json_t *variant;

	json_object_foreach(json_object_get(matrix->json, "variants"), name, variant) {
		g_auto(GStrv) texts = json__to_strv(json_object_get(variant, "make"));
		g_autoptr(GPtrArray) arguments = strings__new(NULL);

		for_each_string(text, texts) {
			if (!add_arguments(arguments, text))
				say("%s: variants.%s.make: \"%s\" is one argument; give a list if it is meant as several",
				    matrix->path, name, text);
		}
		if (texts)
			json_object_set_new(variant, "make",
					    json__from_strv((char **)arguments->pdata));
	}
}

/* Before profiles had these keys, the name "nightly" meant them. */
static void upgrade_nightly(const struct matrix *matrix)
{
	for_each_string(key, STRV("clean", "unattended")) {
		json_t *nightly = matrix__get(matrix, "profiles", "nightly");

		if (nightly && !json_object_get(nightly, key))
			json_object_set_new(nightly, key, json_true());
	}
}

struct matrix *matrix__load(const char *path, const char *known, GError **error)
{
	g_autofree char *known_path = self__shipped(known);
	g_autoptr(json_t) json = read_json(known_path, error);
	g_autoptr(matrix_t) matrix = json ? load(path, json, error) : NULL;

	if (!matrix || !schema__validate_known(matrix, known_path, error))
		return NULL;
	upgrade_nightly(matrix);
	split_arguments(matrix);
	merge(matrix->json, json, "expect");
	merge(matrix->json, json, "flaky");
	return g_steal_pointer(&matrix);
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
	const char *name;
	json_t *entry;

	json_object_foreach(json_object_get(matrix->json, section), name, entry)
		strings__add(names, name);
	return strings__join(names, ", ");
}

static GPtrArray *test_words(const json_t *json)
{
	json_t *sets = json_object_get(json, "test_sets");
	GPtrArray *all = strings__new(NULL);
	const char *name;
	json_t *set;

	json_object_foreach(sets, name, set) {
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
		strings__add(seen, g_strv_contains(strings__strv(seen), word) ? NULL : word);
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
