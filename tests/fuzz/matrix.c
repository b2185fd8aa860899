#include "model/plan.h"
#include "plan/expand.h"
#include "profiler/perf.h"
#include "tests/fuzz/fuzz.h"

/* Whatever is accepted must give a plan that can be stored and read again. */
static void plan_profile(const struct matrix *matrix, const char *name)
{
	g_autoptr(profile_t) profile =
		profile__new(matrix, &(struct choices){ .profile = name }, NULL);
	g_autoptr(plan_t) plan = plan__new();
	struct image *image = image__new("debian:13", "id");
	g_autoptr(GPtrArray) cells = NULL;
	g_autoptr(json_t) json = NULL;
	g_autoptr(plan_t) copy = NULL;

	json_object_update_new(image->facts, json_pack("{ss ss ss}", "gcc", "14.2", "clang", "19",
						       "native", "yes"));
	g_ptr_array_add(plan->images, image);
	plan->source =
		(struct source){ g_strdup("name"), g_strdup("sum"), .snapshot = g_strdup("dir") };
	plan->rerun = g_strdup("dm");
	cells = profile ? profile__expand(profile, plan->images, "6.12", NULL) : NULL;
	if (!cells)
		return;
	for_each(struct cell, cell, cells) {
		assert_printable(cell->name, true);
		plan__add_cell(plan, cell);
	}
	json = plan__to_json(plan);
	copy = plan__from_json(json);
	g_assert_cmpint(copy->steps->len, ==, plan->steps->len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = file_of(data, size);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autoptr(GError) error = NULL;
	g_autoptr(matrix_t) matrix = matrix__load(path, KNOWN_FILE, &error);

	g_assert_true(matrix || g_error_matches(error, DM_ERROR, DM_ERROR_INPUT));
	for_each_member(name, entry, json_object_get(matrix ? matrix->json : NULL, "profiles"))
		plan_profile(matrix, name);
	return close(fd);
}
