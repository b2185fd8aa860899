#include "plan/condition.h"

#define SOURCE_VERSION "version"
#define NEWEST_VERSION "999999"
#define COMPARISON "(<=?|>=?|=)\\s*(\\d+(?:\\.\\d+)*)\\s*"

static const char *const measured[] = {
	"os",	 "target",  "native",	"bits",	  "endian",	 "libc", "libc_version",
	"gcc",	 "clang",   "binutils", "ld.lld", "llvm-ar",	 "make", "flex",
	"bison", "python3", "emulator", "lacks",  PACKAGED_FACT, NULL,
};

static bool is_comparison(const char *test)
{
	return *test && strchr("<>=", *test);
}

char *condition__mistake(const char *fact, const char *test)
{
	g_autoptr(GPtrArray) facts = strings__new(STRV(SOURCE_VERSION));
	g_autofree char *choices = NULL;

	strings__extend(facts, measured);
	strings__extend(facts, image_variables);
	choices = strings__join(facts, ", ");
	if (!text__matches_any(strings__strv(facts), fact) && !compiler__is_valid(fact))
		return g_strdup_printf("there is no such fact; choose from %s", choices);
	if (!test || (is_comparison(test) &&
		      !g_regex_match_simple("^(?:" COMPARISON ")+\\z", test, G_REGEX_RAW, 0)))
		return g_strdup("must be a string: a glob, or comparisons such as \">=6.6 <6.15\"");
	return NULL;
}

static bool holds(const char *test, const char *value)
{
	if (!is_comparison(test))
		return *test == '!' ? !text__matches(test + 1, value) : text__matches(test, value);
	for_each_match(match, REGEX(COMPARISON), test) {
		g_auto(GStrv) groups = g_match_info_fetch_all(match);
		int order = version__compare(value, groups[2]);

		if (!g_ascii_isdigit(*value) || !strchr(groups[1], "<=>"[order + 1]))
			return false;
	}
	return true;
}

char *conditions__unmet(json_t *when, const struct image *image, const char *version)
{
	for_each_member(fact, test, when) {
		g_autofree char *variable = g_ascii_strup(fact, -1);
		const char *value = image__fact(image, image__has(image, fact) ? fact : variable);

		if (!strcmp(fact, SOURCE_VERSION))
			value = version ?: NEWEST_VERSION;
		if (!holds(json_string_value(test), value))
			return g_strdup_printf("%s %s, not %s", fact, json_string_value(test),
					       *value ? value : "none");
	}
	return NULL;
}

bool conditions__hold(json_t *when, const struct image *image, const char *version)
{
	g_autofree char *unmet = conditions__unmet(when, image, version);

	return !unmet;
}

static bool holds_in_source(const json_t *condition, const char *dir)
{
	g_autofree char *text = file__read_beneath(dir, json__string(condition, "file"));
	const char *has = json__string(condition, "has"), *lacks = json__string(condition, "lacks");

	return (!has || (text && strstr(text, has))) && !(lacks && text && strstr(text, lacks));
}

bool conditions__hold_in_source(const json_t *entry, const char *dir)
{
	json_t *source = json_object_get(entry, "source");

	for_each_json(condition, source) {
		if (!holds_in_source(condition, dir))
			return false;
	}
	return !json_is_object(source) || holds_in_source(source, dir);
}
