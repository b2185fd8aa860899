#include "plan/schema.h"

#include "model/cell.h"
#include "plan/condition.h"
#include "plan/json_cursor.h"

#define EXTENDS_MAX 16

/* A key that has one value; one or a list of them; a list, which may be empty; or an object. */
#define ONE(key, validate) ((struct json_key){ key, validate, NULL })
#define SOME(key, validate) ((struct json_key){ key, validate, json_cursor__one_or_more })
#define LIST(key, validate) ((struct json_key){ key, validate, json_cursor__each_item })
#define NAMED(key, validate) ((struct json_key){ key, validate, json_cursor__each_member })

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

static bool is_boolean(const struct json_cursor *cursor)
{
	return json_is_boolean(cursor->value) ||
	       json_cursor__error(cursor, "must be true or false");
}

static bool is_variant_name(const struct json_cursor *cursor)
{
	/* A known failure may name a shipped variant that the user's matrix does not define. */
	if (strcmp(cursor->path, cursor->matrix->path) != 0)
		return is_text(cursor);
	return matrix__leaves_to_source(cursor->matrix, json_string_value(cursor->value) ?: "") ||
	       is_named_in(cursor, "variants", NULL, takes_globs(cursor));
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

static bool is_source_condition(const struct json_cursor *cursor)
{
	const struct json_key fields[] = {
		ONE("file", is_text), ONE("has", is_text), ONE("lacks", is_text), {}
	};

	return json_cursor__has_fields(cursor, fields) &&
	       json_cursor__has_keys(cursor, STRV("file")) &&
	       (json_object_size(cursor->value) > 1 ||
		json_cursor__error(cursor, "needs \"has\" or \"lacks\""));
}

#define AXES                                                                            \
	SOME("image", is_text), SOME("compiler", is_compiler), SOME("lto", is_boolean), \
		SOME("variant", is_variant_name)

static bool is_rule(const struct json_cursor *cursor)
{
	const struct json_key fields[] = {
		AXES, ONE("kernel", is_kernel_globs), NAMED("when", is_condition), {}
	};

	return json_cursor__has_fields(cursor, fields) &&
	       (json_object_size(cursor->value) ||
		json_cursor__error(cursor, "must name an axis or a condition"));
}

static bool is_subject(const struct json_cursor *cursor)
{
	const char *glob = json_string_value(cursor->value);

	return is_text(cursor) &&
	       (glob[strspn(glob, "*? ")] || json_cursor__error(cursor, "would hide every fault"));
}

static bool is_expectation(const struct json_cursor *cursor)
{
	const struct json_key fields[] = {
		SOME("test", is_subject),
		SOME("check", is_subject),
		SOME("cause", is_subject),
		ONE("detail", is_text),
		ONE("reason", is_text),
		AXES,
		SOME("kernel", is_text),
		NAMED("when", is_condition),
		SOME("source", is_source_condition),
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
		ONE("test", is_text),
		ONE("tries", is_tries),
		ONE("reason", is_text),
		AXES,
		SOME("kernel", is_text),
		NAMED("when", is_condition),
		SOME("source", is_source_condition),
		{},
	};

	return json_cursor__has_fields(cursor, fields) &&
	       json_cursor__has_keys(cursor, STRV("test", "tries", "reason"));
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

static bool is_variant(const struct json_cursor *cursor)
{
	const struct json_key fields[] = {
		SOME("make", is_text),	     SOME("absent", is_text),
		SOME("present", is_text),    NAMED("needs", is_condition),
		ONE("links", is_text),	     ONE("tests", is_test_choice),
		ONE("packaged", is_boolean), {},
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
		AXES,
		NAMED("when", is_condition),
		ONE("pick", is_pick),
		ONE("tests", is_test_choice),
		{},
	};

	return json_cursor__has_fields(cursor, fields);
}

static bool is_profile(const struct json_cursor *cursor)
{
	const struct json_key fields[] = {
		ONE("extends", is_parent),     AXES,
		SOME("kernel", is_text),       ONE("boot", is_boot),
		ONE("clean", is_boolean),      ONE("coverage", is_boolean),
		ONE("unattended", is_boolean), LIST("exclude", is_rule),
		LIST("include", is_rule),      ONE("pick", is_pick),
		ONE("tests", is_test_choice),  {},
	};

	return has_plain_name(cursor) && json_cursor__has_fields(cursor, fields);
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

static bool is_shipped(const struct json_cursor *cursor)
{
	return is_named_in(cursor, "", STRV("shipped"), false) &&
	       (cursor->matrix->shipped ||
		json_cursor__error(cursor, "this is the shipped matrix itself"));
}

bool schema__validate(const struct matrix *matrix, json_t *own, GError **error)
{
	const struct json_key fields[] = {
		ONE("format", is_format),
		ONE("variants", is_variants),
		NAMED("test_sets", is_test_set),
		ONE("test_timeout", is_seconds),
		NAMED("profiles", is_profile),
		LIST("exclude", is_rule),
		LIST("include", is_rule),
		LIST("expect", is_expectation),
		LIST("flaky", is_flaky_test),
		LIST("hosts", is_text),
		ONE("extends", is_shipped),
		SOME("recordings", is_text),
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

static bool is_exception(const struct json_cursor *cursor)
{
	const struct json_key fields[] = {
		SOME("test", is_subject),
		SOME("needs", is_text),
		SOME("says", is_pattern),
		SOME("then", is_pattern),
		ONE("not_run", is_boolean),
		ONE("skips", is_boolean),
		ONE("crashes", is_boolean),
		NAMED("when", is_condition),
		SOME("source", is_source_condition),
		ONE("reason", is_text),
		{},
	};

	return json_cursor__has_fields(cursor, fields) &&
	       json_cursor__has_keys(cursor, STRV("test", "reason")) &&
	       (json_object_get(cursor->value, "not_run") ||
		json_object_get(cursor->value, "skips") ||
		json_object_get(cursor->value, "crashes") ||
		json_cursor__has_keys(cursor, STRV("needs", "says")));
}

bool schema__validate_known(const struct matrix *matrix, const char *path, GError **error)
{
	const struct json_key fields[] = {
		SOME("source_variants", is_text),
		NAMED("test_sets", is_test_set),
		LIST("other_names", is_texts),
		LIST("exceptions", is_exception),
		LIST("expect", is_expectation),
		LIST("flaky", is_flaky_test),
		{},
	};

	return json_cursor__has_fields(
		&(struct json_cursor){
			.matrix = matrix, .path = path, .value = matrix->known, .error = error },
		fields);
}
