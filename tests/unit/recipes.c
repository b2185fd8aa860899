/* Kernel fragments and recipes' lines, as people type them. */
#include "image/fragment.h"

#include <sys/utsname.h>

#include "image/recipe.h"
#include "model/cell.h"
#include "random.h"

static const char *machine = "x86_64";

/* In place of libc's, so that the recipes can be read as on any host. */
int uname(struct utsname *name)
{
	*name = (struct utsname){ 0 };
	g_strlcpy(name->machine, machine, sizeof(name->machine));
	return 0;
}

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

static bool has_package(const struct recipe *recipe, const char *glob)
{
	g_autoptr(GPtrArray) packages = strings__new(NULL);

	g_assert_true(recipe__packages(recipe, "packages", packages, packages, NULL));
	for_each_string(package, strings__strv(packages)) {
		if (text__matches(glob, package))
			return true;
	}
	return false;
}

/* The recipes that a @host cannot build. Those that it can have nothing of x86's, except on x86. */
static char *skipped_on(const char *host)
{
	g_autoptr(GPtrArray) recipes = recipes__load(NULL);
	g_autoptr(GPtrArray) names = strings__new(NULL);
	bool x86 = !strcmp(host, "x86_64");

	machine = host;
	for_each(const struct recipe, recipe, recipes) {
		g_autofree char *reason = recipe__skip_reason(recipe);
		const char *prefix = g_environ_getenv(recipe->settings, "CROSS_COMPILE");

		strings__add(names, reason ? recipe->name : NULL);
		g_assert_true(reason || x86 || !text__matches("x86*", prefix ?: ""));
	}
	g_assert_true(has_package(recipes__find(recipes, "debian:13"), "gcc-multilib") == x86);
	return strings__join(names, " ");
}

static void test_other_hosts(void)
{
	g_autofree char *arm64 = skipped_on("aarch64");
	g_autofree char *x86 = skipped_on("x86_64");

	g_assert_cmpstr(x86, ==, "");
	g_assert_cmpstr(
		arm64, ==,
		"archlinux:base manjaro:base debian:13-i386 debian:13-x-arm64 almalinux:9-i386");
}

/* A native image has clang and pahole's needs, and no other Python than the distro's own. */
static void test_native_images(void)
{
	g_autoptr(GPtrArray) recipes = recipes__load(NULL);

	for_each(const struct recipe, recipe, recipes) {
		bool alpine = g_str_has_prefix(recipe->name, "alpine:");

		if (strcmp(g_environ_getenv(recipe->settings, "kind"), "native") != 0)
			continue;
		g_assert_true(has_package(recipe, "*clang") && has_package(recipe, "*cmake"));
		g_assert_true(has_package(recipe, "dwarves") || has_package(recipe, "*pahole"));
		g_assert_null(g_environ_getenv(recipe->settings, "NO_CLANG"));
		g_assert_false(has_package(recipe, "python3.*"));
		g_assert_false(alpine && has_package(recipe, "coreutils"));
		g_assert_true(alpine == has_package(recipe, "argp-standalone"));
		g_assert_true(alpine == has_package(recipe, "musl-obstack-dev"));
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
	g_test_add_func("/recipe/native-images", test_native_images);
	g_test_add_func("/recipe/other-hosts", test_other_hosts);
	g_test_add_func("/recipe/any-release", test_any_release);
	g_test_add_func("/fragment/last-word-counts", test_last_word_counts);
	g_test_add_func("/fragment/any", test_any_fragment);
	g_test_add_func("/kernel/any-name", test_any_kernel_name);
	status = g_test_run();
	file__remove_tree(home);
	return status;
}
