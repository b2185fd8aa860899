#include "model/plan.h"
#include "plan/condition.h"
#include "plan/expand.h"
#include "profiler/perf.h"
#include "tests/unit/random.h"

static json_t *random_value(void)
{
	return json_loads(pick(STRV("null", "true", "3", "\"\"", "\"gcc\"", "\"*\"", "\"default\"",
				    "\"<6\"", "[]", "{}", "[[]]", "[{}]", "[\"clang\", 1]",
				    "{\"lto\": [true, false]}", "[{\"lto\": true}]")),
			  JSON_DECODE_ANY, NULL);
}

/* Replace or remove one value, at any depth. */
static void mutate(json_t *value)
{
	int size = (int)(json_array_size(value) + json_object_size(value));
	int index = size ? below(size) : 0;
	void *member = json_object_iter(value);
	json_t *child;

	for (int i = 0; member && i < index; i++)
		member = json_object_iter_next(value, member);
	child = member ? json_object_iter_value(member) : json_array_get(value, index);
	if (json_array_size(child) + json_object_size(child) && below(5))
		mutate(child);
	else if (member && !below(3))
		json_object_del(value, json_object_iter_key(member));
	else if (member)
		json_object_iter_set_new(value, member, random_value());
	else
		json_array_set_new(value, index, random_value());
}

static struct image *add_image(GPtrArray *images, const char *name, const char *gcc,
			       const char *bits)
{
	struct image *image = image__new(name, "id");

	json_object_update_new(image->facts,
			       json_pack("{ss ss ss}", "gcc", gcc, "bits", bits, "native", "yes"));
	g_ptr_array_add(images, image);
	return image;
}

static struct plan *make_plan(const struct matrix *matrix, const char *name)
{
	g_autoptr(profile_t) profile =
		profile__new(matrix, &(struct choices){ .profile = name }, NULL);
	struct plan *plan = plan__new();
	g_autoptr(GPtrArray) cells = NULL;

	plan->source =
		(struct source){ g_strdup("name"), g_strdup("sum"), .snapshot = g_strdup("dir") };
	plan->rerun = g_strdup("dm");
	add_image(plan->images, "a:1", "12.1", "64");
	add_image(plan->images, "a:2", "9.4", "64");
	add_image(plan->images, "a:3", "14.2", "64");
	add_image(plan->images, "b:1", "15.1", "32");
	cells = profile__expand(profile, plan->images, "6.12", NULL);
	for_each(struct cell, cell, cells)
		plan__add_cell(plan, cell);
	return plan;
}

static void assert_plans_are_plain_data(const struct matrix *matrix)
{

	for_each_member(name, profile, json_object_get(matrix->json, "profiles")) {
		g_autoptr(plan_t) plan = make_plan(matrix, name);
		g_autoptr(json_t) json = plan__to_json(plan);
		g_autoptr(plan_t) copy = plan__from_json(json);
		g_autoptr(json_t) again = plan__to_json(copy);

		g_assert_true(json_equal(json, again));
		mutate(json);
		plan__free(plan__from_json(json));
	}
}

static void a_changed_matrix_is_refused_by_name_or_works(void)
{
	g_autoptr(scratch_dir) dir = g_dir_make_tmp(NULL, NULL);
	g_autofree char *path = g_build_filename(dir, MATRIX_FILE, NULL);
	int accepted = 0;

	for (int round = 0; round < ROUNDS; round++) {
		g_autoptr(json_t) json = json__load(CHECKOUT "/" MATRIX_FILE, NULL);
		g_autoptr(matrix_t) matrix = NULL;
		g_autoptr(GError) error = NULL;

		mutate(json);
		g_assert_cmpint(json_dump_file(json, path, 0), ==, 0);
		matrix = matrix__load(path, KNOWN_FILE, &error);
		if (matrix)
			assert_plans_are_plain_data(matrix);
		else
			g_assert_true(g_str_has_prefix(error->message, path));
		accepted += !!matrix;
	}
	g_assert_cmpint(accepted, >, 0);
	g_assert_cmpint(accepted, <, ROUNDS);
}

static void assert_cells(const char *profile, const char *wanted)
{
	g_autoptr(matrix_t) matrix = matrix__load(CHECKOUT "/" MATRIX_FILE, KNOWN_FILE, NULL);
	g_autoptr(plan_t) plan = make_plan(matrix, profile);
	g_autoptr(GString) names = g_string_new(NULL);

	for_each(const struct cell, cell, plan->cells)
		g_string_append_printf(names, "%s ", cell->name);
	g_assert_cmpstr(names->str, ==, wanted);
}

static void profiles_pick_by_facts(void)
{
	assert_cells("quick", "a:3/gcc/default a:3/clang/default ");
	assert_cells("pre-merge", "a:2/gcc/default a:3/gcc/default a:3/gcc/no-libelf "
				  "b:1/gcc/default b:1/gcc/no-libelf ");
}

static void extremes_have_both_byte_orders(void)
{
	g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func(image__free);
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(cell__free);

	for_each_string(order, STRV("LITTLE", "BIG", "BIG")) {
		struct image *image = add_image(images, order, "14.2", "64");

		json_object_set_new(image->facts, "endian", json_string(order));
		g_ptr_array_add(cells, cell__new(image, "gcc", false, DEFAULT_VARIANT));
	}
	cells__keep_extremes(cells);
	g_assert_cmpint(cells->len, ==, 2);
}

static bool version_is(const char *version, const char *test)
{
	g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func(image__free);
	g_autoptr(json_t) when = json_pack("{ss}", "version", test);

	return conditions__hold(when, add_image(images, "a", "1", "64"), version);
}

static void versions_compare_as_numbers(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		int have = below(300), bound = below(300);
		g_autofree char *version =
			g_strdup_printf("%d.%d%s", have / 100, have % 100,
					pick(STRV("", ".9", ".0-rc1", ".rc2.gabc")));
		g_autofree char *less = g_strdup_printf("<%d.%d", bound / 100, bound % 100);
		g_autofree char *range = g_strdup_printf(">=%d.%d <=2", bound / 100, bound % 100);

		g_assert_cmpint(version_is(version, less), ==, have < bound);
		g_assert_cmpint(version_is(version, range), ==, have >= bound);
		g_assert_false(version_is(NULL, less));
	}
}

int main(int argc, char **argv)
{
	init_seeded(&argc, &argv);
	g_test_add_func("/matrix/changed", a_changed_matrix_is_refused_by_name_or_works);
	g_test_add_func("/matrix/pick", profiles_pick_by_facts);
	g_test_add_func("/matrix/byte-order", extremes_have_both_byte_orders);
	g_test_add_func("/matrix/versions", versions_compare_as_numbers);
	return g_test_run();
}
