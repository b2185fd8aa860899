#include "plan/schema.h"

#include "model/cell.h"
#include "plan/condition.h"
#include "plan/json_cursor.h"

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
	const char *value = json_string_value(cursor->value);
	g_autoptr(GPtrArray) names = NULL;
	g_autofree char *choices = NULL;

	if (value && matrix__get(cursor->matrix, section, value))
		return true;
	names = strings__new(built_in);
	for_each_member(name, entry, json_object_get(cursor->matrix->json, section))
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
	if (takes_globs(cursor))
		return is_texts(cursor);
	return json_cursor__error(cursor,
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
	const struct json_key fields[] = {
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

#define KEY(key, validate) ((struct json_key){ key, validate })
#define AXES                                                                            \
	KEY("image", is_texts), KEY("compiler", is_compilers), KEY("lto", is_booleans), \
		KEY("variant", is_variant_names)

static bool is_rule(const struct json_cursor *cursor)
{
	const struct json_key fields[] = {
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
	const struct json_key fields[] = {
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
	const struct json_key fields[] = {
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
	const struct json_key fields[] = {
		{ "make", is_texts },	    { "absent", is_texts },
		{ "present", is_texts },    { "needs", is_conditions },
		{ "links", is_text },	    { "tests", is_test_choice },
		{ "packaged", is_boolean }, {},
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
	const struct json_key fields[] = {
		AXES, { "when", is_conditions }, { "pick", is_pick }, { "tests", is_test_choice },
		{},
	};

	return json_cursor__has_fields(cursor, fields);
}

static bool is_profile(const struct json_cursor *cursor)
{
	const struct json_key fields[] = {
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

bool schema__validate(const struct matrix *matrix, json_t *own, GError **error)
{
	const struct json_key fields[] = {
		{ "format", is_format },
		{ "variants", is_variants },
		{ "test_sets", is_test_sets },
		{ "test_timeout", is_seconds },
		{ "profiles", is_profiles },
		{ "exclude", is_rules },
		{ "include", is_rules },
		{ "expect", is_expectations },
		{ "flaky", is_flaky_tests },
		{ "hosts", is_hosts },
		{ "extends", is_shipped },
		{ "recordings", is_texts },
		{},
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
	const struct json_key fields[] = {
		{ "test", is_subjects },
		{ "needs", is_texts },
		{ "says", is_patterns },
		{ "then", is_patterns },
		{ "not_run", is_boolean },
		{ "skips", is_boolean },
		{ "crashes", is_boolean },
		{ "when", is_conditions },
		{ "source", is_source_conditions },
		{ "reason", is_text },
		{},
	};

	return json_cursor__has_fields(cursor, fields) &&
	       json_cursor__has_keys(cursor, STRV("test", "reason")) &&
	       (json_object_get(cursor->value, "not_run") ||
		json_object_get(cursor->value, "skips") ||
		json_object_get(cursor->value, "crashes") ||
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

bool schema__validate_known(const struct matrix *matrix, const char *path, GError **error)
{
	const struct json_key fields[] = {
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
