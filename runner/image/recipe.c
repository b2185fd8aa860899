#include "image/recipe.h"

#define NAME_PATTERN "^[a-z0-9][\\w.-]*(?::\\w[\\w.-]*)?\\z"
#define BASE_PATTERN "^\\w[\\w.:/@-]*\\z"
#define SETTING_PATTERN "^[A-Za-z]\\w*="

static void recipe__free(void *data)
{
	struct recipe *recipe = data;

	g_free(recipe->name);
	g_free(recipe->dir);
	g_free(recipe->base);
	g_strfreev(recipe->settings);
	g_free(recipe);
}

GStrv recipes__folders(void)
{
	g_autofree char *users = g_build_filename(g_get_user_config_dir(), "dm", "images", NULL);
	g_autofree char *shipped = self__shipped("images");

	return g_strdupv((char **)STRV(users, shipped));
}

const struct recipe *recipes__find(const GPtrArray *recipes, const char *name)
{
	for_each(const struct recipe, recipe, recipes) {
		if (!g_ascii_strcasecmp(recipe->name, name))
			return recipe;
	}
	return NULL;
}

static gboolean put_setting(const GMatchInfo *match, GString *result, gpointer settings)
{
	g_autofree char *name = g_match_info_fetch(match, 1);

	g_string_append(result, g_environ_getenv(settings, name) ?: "");
	return false;
}

/* @text with each "$name" replaced by that setting. */
static char *expand(const struct recipe *recipe, const char *text)
{
	return g_regex_replace_eval(REGEX("\\$(\\w+)"), text, -1, 0, 0, put_setting,
				    recipe->settings, NULL);
}

static bool fits(const char *pattern, const char *word)
{
	return word && g_regex_match_simple(pattern, word, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool read_release(struct recipe *recipe, const char *line)
{
	g_auto(GStrv) words = NULL;

	if (!g_shell_parse_argv(line, NULL, &words, NULL) || !fits(NAME_PATTERN, words[0]) ||
	    !fits(BASE_PATTERN, words[1]))
		return false;
	recipe->name = g_ascii_strdown(words[0], -1);
	recipe->base = strchr(words[1], '/') ? g_strdup(words[1]) : g_ascii_strdown(words[1], -1);
	recipe->settings = g_environ_setenv(NULL, "kind", "native", true);
	for_each_string(word, words + 2) {
		g_autofree char *name = g_strndup(word, strcspn(word, "="));
		g_autofree char *value = NULL;

		if (!g_ascii_strcasecmp(word, "never-built")) {
			recipe->never_built = true;
			continue;
		}
		if (!fits(SETTING_PATTERN, word))
			return false;
		value = expand(recipe, word + strlen(name) + 1);
		recipe->settings = g_environ_setenv(recipe->settings, name, value, true);
	}
	return true;
}

static GStrv read_lines(const char *path, GError **error)
{
	g_autofree char *text = file__read_text(path, error);

	return text ? text__lines(text) : NULL;
}

static bool load_family(GPtrArray *recipes, const char *dir, GError **error)
{
	g_autofree char *path = g_build_filename(dir, "releases", NULL);
	g_auto(GStrv) lines = NULL;

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return true;
	lines = read_lines(path, error);
	for_each_string(line, lines) {
		struct recipe *recipe = g_new(struct recipe, 1);
		bool valid;

		*recipe = (struct recipe){ .dir = g_strdup(dir) };
		valid = read_release(recipe, line);
		if (valid && !recipes__find(recipes, recipe->name))
			g_ptr_array_add(recipes, recipe);
		else
			recipe__free(recipe);
		if (!valid)
			return bad_input(error, "%s: \"%s\" is not \"IMAGE BASE [NAME=VALUE...]\"",
					 path, line);
	}
	return lines;
}

GPtrArray *recipes__load(GError **error)
{
	g_autoptr(GPtrArray) recipes = g_ptr_array_new_with_free_func(recipe__free);
	g_auto(GStrv) folders = recipes__folders();

	for_each_string(folder, folders) {
		g_auto(GStrv) families = file__list(folder);

		for_each_string(family, families) {
			g_autofree char *dir = g_build_filename(folder, family, NULL);

			if (!load_family(recipes, dir, error))
				return NULL;
		}
	}
	return g_steal_pointer(&recipes);
}

char *recipe__file(const struct recipe *recipe, const char *name)
{
	g_autofree char *family = g_path_get_basename(recipe->dir);
	g_autofree char *images = self__shipped("images");
	g_autofree char *own = g_build_filename(recipe->dir, name, NULL);
	g_autofree char *shipped = g_build_filename(images, family, name, NULL);

	if (!g_file_test(own, G_FILE_TEST_EXISTS) && g_file_test(shipped, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&shipped);
	return g_steal_pointer(&own);
}

char *recipe__skip_reason(const struct recipe *recipe)
{
	const char *hosts = g_environ_getenv(recipe->settings, "hosts");
	g_auto(GStrv) machines = text__split(hosts ?: "*", ", ");

	if (text__matches_any(const_strv(machines), self__host()->machine))
		return NULL;
	return g_strdup_printf("this host is %s, and the recipe is for %s", self__host()->machine,
			       hosts);
}

/* Does a line such as "[KIND KIND/MACHINE]", which has @words, apply to @recipe on this host? */
static bool section_applies(const struct recipe *recipe, const char *const *words)
{
	const char *kind = g_environ_getenv(recipe->settings, "kind");
	g_autofree char *kind_here = g_strconcat(kind, "/", self__host()->machine, NULL);

	return text__matches_any(words, kind) || text__matches_any(words, kind_here);
}

bool recipe__packages(const struct recipe *recipe, const char *list, GPtrArray *required,
		      GPtrArray *optional, GError **error)
{
	g_autofree char *path = recipe__file(recipe, list);
	g_auto(GStrv) lines = read_lines(path, error);
	bool applies = true;

	for_each_string(line, lines) {
		g_autofree char *expanded = expand(recipe, line);
		g_auto(GStrv) words = text__split(expanded, " \t[]");

		if (*line == '[')
			applies = section_applies(recipe, const_strv(words));
		for_each_string(word, applies && *line != '[' ? words : NULL)
			strings__add(*word == '?' ? optional : required, word + (*word == '?'));
	}
	return lines;
}
