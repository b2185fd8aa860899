#include "plan/profile.h"

#include "model/cell.h"

void profile__free(struct profile *profile)
{
	if (!profile)
		return;
	json_decref(profile->settings);
	json_decref(profile->overrides);
	g_ptr_array_unref(profile->layers);
	g_strfreev(profile->test_names);
	g_strfreev(profile->kernels);
	g_strfreev(profile->source_variants);
	g_free(profile);
}

static void inherit(struct profile *profile, json_t *layer)
{
	json_t *parent = matrix__parent(profile->matrix, layer);

	if (parent)
		inherit(profile, parent);

	json_object_update(profile->settings, layer);
	g_ptr_array_add(profile->layers, layer);
}

static GStrv split_list(const char *option, const char *list, GError **error)
{
	g_autofree char *valid = text__printable(list, -1);
	g_autofree char *lower = g_ascii_strdown(valid, -1);
	g_auto(GStrv) items = text__split(lower, ",");

	if (items[0])
		return g_steal_pointer(&items);
	return bad_input_ptr(error, "%s needs a name, or several with commas", option);
}

static bool choose_compilers(struct profile *profile, const char *list, GError **error)
{
	g_auto(GStrv) names = split_list("--cc", list, error);

	for_each_string(name, names) {
		if (!compiler__is_valid(name))
			return bad_input(
				error,
				"--cc: \"%s\" is no compiler; choose from gcc, clang, gcc-N, clang-N",
				name);
	}
	json_object_set_new(profile->overrides, "compiler", json__from_strv(names));
	return names;
}

static bool choose_variants(struct profile *profile, const char *list, GError **error)
{
	g_auto(GStrv) names = split_list("--variant", list, error);
	g_autofree char *choices = matrix__choices(profile->matrix, "variants");

	for_each_string(name, names) {
		if (!matrix__get(profile->matrix, "variants", name) &&
		    !matrix__leaves_to_source(profile->matrix, name) &&
		    !profile__needs_source_variants(profile))
			return bad_input(error, "%s has no variant \"%s\"; choose from %s",
					 profile->matrix->path, name, choices);
	}
	json_object_set_new(profile->overrides, "variant", json__from_strv(names));
	return names;
}

static bool choose_lto(struct profile *profile, const char *word, GError **error)
{
	json_t *values = json_array();

	if (text__matches_any(STRV("off", "both"), word))
		json_array_append_new(values, json_false());
	if (text__matches_any(STRV("on", "both"), word))
		json_array_append_new(values, json_true());
	json_object_set_new(profile->overrides, "lto", values);
	return json_array_size(values) ||
	       bad_input(error, "--lto: \"%s\" is unknown; choose from on, off, both", word);
}

/* Paths keep their letter case. */
static bool choose_kernels(struct profile *profile, const struct choices *choices, GError **error)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);

	if (choices->kernels && text__matches("none", choices->kernels))
		return true;
	if (choices->no_tests)
		return !choices->kernels ||
		       bad_input(error, "--kernel and --no-tests cannot both be given");
	profile->kernels = choices->kernels ?
				   text__split(choices->kernels, ",") :
				   json__to_strv(json_object_get(profile->settings, "kernel"));
	for_each_string(word, profile->kernels) {
		g_autofree char *name = kernel__name(word);

		if (strings__has(names, name))
			return bad_input(error, "two kernels are called \"%s\"; use NAME=PATH",
					 name);
		strings__add(names, name);
	}
	return !choices->kernels || names->len > 0 ||
	       bad_input(error, "--kernel needs a name, or several with commas");
}

static bool amend(struct profile *profile, const struct choices *choices, GError **error)
{
	g_autofree char *variants =
		choices->custom ? g_strconcat(choices->variants ?: "", "," CUSTOM_VARIANT, NULL) :
				  g_strdup(choices->variants);

	if ((choices->compilers && !choose_compilers(profile, choices->compilers, error)) ||
	    (variants && !choose_variants(profile, variants, error)) ||
	    (choices->lto && !choose_lto(profile, choices->lto, error)) ||
	    !choose_kernels(profile, choices, error))
		return false;
	json_object_update(profile->settings, profile->overrides);
	profile->images_named = choices->images_named;
	profile->custom = choices->custom;
	if (choices->images_named)
		json_object_set_new(profile->settings, "image", json_string("*"));
	if (choices->no_tests)
		json_object_set_new(profile->settings, "tests", json_string("none"));
	if (!choices->tests)
		return true;
	if (choices->no_tests)
		return bad_input(error, "--tests and --no-tests cannot both be given");
	profile->test_names = split_list("--tests", choices->tests, error);
	return profile->test_names;
}

struct profile *profile__new(const struct matrix *matrix, const struct choices *choices,
			     GError **error)
{
	const char *name = choices->profile ?: "default";
	json_t *own = matrix__get(matrix, "profiles", name);
	g_autofree char *names = matrix__choices(matrix, "profiles");
	g_autoptr(profile_t) profile = NULL;

	if (!own)
		return bad_input_ptr(error, "%s has no profile \"%s\"; choose from %s",
				     matrix->path, name, names);
	profile = g_new0(struct profile, 1);
	profile->matrix = matrix;
	profile->settings =
		json_pack("{ss ss sb ss ss ss}", "image", "*", "compiler", "gcc", "lto", false,
			  "variant", DEFAULT_VARIANT, "pick", "all", "tests", "all");
	profile->overrides = json_object();
	profile->layers = g_ptr_array_new();
	inherit(profile, own);
	g_ptr_array_add(profile->layers, matrix->json);
	return amend(profile, choices, error) ? g_steal_pointer(&profile) : NULL;
}

bool profile__is(const struct profile *profile, const char *key)
{
	return json__flag(profile->settings, key);
}

bool profile__says(const struct profile *profile, const char *key, const char *value)
{
	return !g_ascii_strcasecmp(json__string(profile->settings, key), value);
}

/* All that the profile and its includes have on the axis @key. */
static GStrv axis_values(const struct profile *profile, const char *key)
{
	g_auto(GStrv) own = json__to_strv(json_object_get(profile->settings, key));
	g_autoptr(GPtrArray) values = strings__new(const_strv(own));

	for_each(json_t, layer, profile->layers) {
		json_t *rules = json_object_get(layer, "include");

		for_each_json(rule, rules) {
			g_auto(GStrv) more = json__to_strv(json_object_get(rule, key));

			strings__extend(values, const_strv(more));
		}
	}
	return g_strdupv((char **)values->pdata);
}

GStrv profile__images(const struct profile *profile)
{
	return axis_values(profile, "image");
}

static void add_images(GPtrArray *globs, const json_t *rule)
{
	g_auto(GStrv) more = json__to_strv(json_object_get(rule, "image"));

	for_each_string(glob, more)
		strings__add_once(globs, glob);
}

GStrv profile__images_in_rules(const struct profile *profile)
{
	g_autoptr(GPtrArray) globs = strings__new(NULL);

	add_images(globs, profile->settings);
	add_images(globs, json_object_get(profile->settings, "boot"));
	for_each(json_t, layer, profile->layers) {
		for_each_string(key, STRV("exclude", "include", "expect", "flaky")) {
			json_t *rules = json_object_get(layer, key);

			for_each_json(rule, rules)
				add_images(globs, rule);
		}
	}
	return g_strdupv((char **)globs->pdata);
}

bool profile__needs_source(const struct profile *profile)
{
	g_auto(GStrv) names = json__to_strv(json_object_get(profile->overrides, "variant"));

	if (!names)
		names = axis_values(profile, "variant");
	for_each_string(name, names) {
		if (!json__flag(matrix__get(profile->matrix, "variants", name), "packaged"))
			return true;
	}
	return false;
}

bool profile__needs_source_variants(const struct profile *profile)
{
	g_auto(GStrv) names = axis_values(profile, "variant");

	for_each_string(name, names) {
		if (!matrix__get(profile->matrix, "variants", name))
			return true;
	}
	return false;
}

const char *profile__source_variant(const struct profile *profile, const char *name)
{
	for_each_string(own, profile->source_variants) {
		if (!g_ascii_strcasecmp(own, name))
			return own;
	}
	return NULL;
}

bool profile__set_source_variants(struct profile *profile, GStrv names, GError **error)
{
	g_auto(GStrv) chosen = json__to_strv(json_object_get(profile->overrides, "variant"));
	g_autofree char *choices = g_strjoinv(", ", names);

	profile->source_variants = names;
	for_each_string(name, chosen) {
		if (!matrix__get(profile->matrix, "variants", name) &&
		    strcmp(name, FROM_SOURCE) != 0 && !profile__source_variant(profile, name))
			return bad_input(error, "the source has no variant \"%s\"; choose from %s",
					 name, choices);
	}
	return true;
}
