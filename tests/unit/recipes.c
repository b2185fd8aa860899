/* Kernel fragments and recipes' lines, as people type them. */
#include "image/fragment.h"

#include "image/recipe.h"
#include "model/cell.h"
#include "random.h"
#include "util/file.h"

static char *save(const char *folder, const char *name, const char *text)
{
	g_autofree char *dir = g_build_filename(g_get_user_config_dir(), "dm/images", folder, NULL);
	char *path = g_build_filename(dir, name, NULL);

	g_assert_true(file__make_dir(dir, NULL));
	g_assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644,
					       NULL));
	return path;
}

/* However it is spelt, the last word on an option counts, and a .config must agree with it. */
static void test_last_word_counts(void)
{
	const char *const *on = STRV("CONFIG_MINE=y", "config_mine=Y", "  CONFIG_MINE = y ");
	const char *const *off = STRV("CONFIG_MINE=n", "# CONFIG_MINE is not set", "CONFIG_MINE=N");

	for (int round = 0; round < ROUNDS; round++) {
		bool last = below(2);
		const char *end = pick(STRV("\n", "\r\n", "\r\n\r\n# a remark\r\n"));
		g_autofree char *text =
			g_strconcat(pick(STRV("", "\xef\xbb\xbf")), pick(below(2) ? on : off), end,
				    pick(last ? on : off), below(2) ? end : "", NULL);
		g_autofree char *path = save("kernels", "Mine.config", text);
		g_autoptr(fragment_t) fragment = fragment__load(below(2) ? path : "mine", NULL);
		g_autofree char *own = fragment__text(fragment);
		g_autoptr(GString) other = g_string_new(own);
		g_autoptr(GError) error = NULL;

		g_assert_cmpstr(fragment->name, ==, "mine");
		g_assert_true(fragment__is_in_config(fragment, own, NULL));
		g_assert_cmpuint(
			g_string_replace(other, last ? on[0] : off[0], last ? off[1] : on[0], 0),
			==, 1);
		g_assert_false(fragment__is_in_config(fragment, other->str, &error));
		g_assert_true(g_str_has_prefix(error->message, last ? on[0] : off[0]));
	}
}

static void test_any_fragment(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		g_autofree char *text =
			jumble(STRV("CONFIG_A", "=", "y", "\n", "# ", " is not set", "\"", " "), 8);
		g_autofree char *path = save("kernels", "any.config", text);
		g_autoptr(GError) error = NULL;
		g_autoptr(fragment_t) fragment = fragment__load(path, &error);

		g_assert_true(fragment ? !error : g_error_matches(error, DM_ERROR, DM_ERROR_INPUT));
		for_each_string(option, fragment ? fragment->options : NULL)
			g_assert_true(
				g_regex_match_simple("^CONFIG_\\w+=[^\\n]+\\z", option, 0, 0));
	}
}

/* A kernel's name goes into cells' names and the cache's paths. */
static void test_any_kernel_name(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		g_autofree char *word = jumble(STRV("/", "=", "..", "bzImage", "@", " ", "-"), 5);
		g_autofree char *name = kernel__name(word);

		g_assert_true(g_regex_match_simple("^[a-z0-9_.-]+\\z", name, G_REGEX_RAW, 0));
	}
}

/* Nothing that is accepted can be taken for an option by the engine or mmdebstrap. */
static void test_any_release(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		g_autofree char *tail = jumble(
			STRV(" ", " ", "trixie", "a=", "B=$a", "'", "-x", "/", ":", "\n"), 6);
		g_autofree char *text = g_strconcat("mine:1 ", tail, NULL);
		g_autofree char *path G_GNUC_UNUSED = save("mine", "releases", text);
		g_autoptr(GError) error = NULL;
		g_autoptr(GPtrArray) recipes = recipes__load(&error);
		const struct recipe *recipe = recipes ? recipes__find(recipes, "mine:1") : NULL;

		g_assert_true(recipe ? !error : g_error_matches(error, DM_ERROR, DM_ERROR_INPUT));
		g_assert_true(!recipe || recipe->base[0] != '-');
		for_each_string(setting, recipe ? recipe->settings : NULL)
			g_assert_true(g_ascii_isalpha(*setting) && !strchr(setting, '\n'));
	}
}

/* No image but Debian's can be built in a test, so at least their data must be whole. */
static void test_shipped_recipes(void)
{
	g_autoptr(GPtrArray) recipes = recipes__load(NULL);

	for_each(const struct recipe, recipe, recipes) {
		g_autoptr(GPtrArray) required = strings__new(NULL);
		g_autoptr(GPtrArray) optional = strings__new(NULL);
		g_autofree char *file = file__beneath(recipe->dir, "Containerfile");

		g_assert_nonnull(file);
		g_assert_true(recipe__packages(recipe, "packages", required, optional, NULL));
		g_assert_false(!required->len);
		g_assert_true(recipe->never_built == !!strchr(recipe->base, '/'));
		strings__extend(required, strings__strv(optional));
		for_each_string(package, strings__strv(required))
			g_assert_true(
				g_regex_match_simple("^\\w[\\w.+/:-]*[\\w+]\\z", package, 0, 0));
	}
}

int main(int argc, char **argv)
{
	g_autofree char *home = g_dir_make_tmp(NULL, NULL);
	int status;

	g_setenv("XDG_CONFIG_HOME", home, true);
	init_seeded(&argc, &argv);
	g_test_add_func("/recipe/shipped", test_shipped_recipes);
	g_test_add_func("/recipe/any-release", test_any_release);
	g_test_add_func("/fragment/last-word-counts", test_last_word_counts);
	g_test_add_func("/fragment/any", test_any_fragment);
	g_test_add_func("/kernel/any-name", test_any_kernel_name);
	status = g_test_run();
	file__remove_tree(home);
	return status;
}
