#include "plan/expand.h"

#include "coverage/gcov.h"
#include "plan/condition.h"

static int compare_compilers(const struct cell *a, const struct cell *b)
{
	return strverscmp(image__fact(a->image, a->compiler), image__fact(b->image, b->compiler));
}

/* Keep @cell under its kind if its compiler is the newest (@order 1) or oldest (-1) so far. */
static void keep_if_extreme(GHashTable *best, const struct cell *cell, int order)
{
	char *kind = g_strdup_printf(
		"%d %s %.4s %s %s %s", order, cell__short_name(cell),
		image__fact(cell->image, "target"), image__fact(cell->image, "bits"),
		image__fact(cell->image, "endian"), image__fact(cell->image, "libc"));
	const struct cell *holder = g_hash_table_lookup(best, kind);

	if (holder && compare_compilers(cell, holder) * order <= 0)
		cell = holder;
	g_hash_table_insert(best, kind, (void *)cell);
}

static gboolean is_value(gpointer key G_GNUC_UNUSED, gpointer value, gpointer wanted)
{
	return value == wanted;
}

/* An image that could not be measured may be an extreme. */
void cells__keep_extremes(GPtrArray *cells)
{
	g_autoptr(GHashTable) best = string_table__new(NULL);

	for_each(const struct cell, cell, cells) {
		if (!image__has(cell->image, cell->compiler))
			continue;
		keep_if_extreme(best, cell, 1);
		if (!cell->lto && !strcmp(cell->variant, DEFAULT_VARIANT))
			keep_if_extreme(best, cell, -1);
	}
	for (unsigned int i = cells->len; i--;) {
		struct cell *cell = cells->pdata[i];

		if (!cell->image->problem && !g_hash_table_find(best, is_value, cell))
			g_ptr_array_remove_index(cells, i);
	}
}

static bool is_newer(const struct image *image, const struct image *other)
{
	int native = strcmp(image__fact(image, "native"), image__fact(other, "native"));
	int bits = strcmp(image__fact(image, "bits"), image__fact(other, "bits"));

	if (native)
		return native > 0; /* "yes", then "no", then unknown */
	if (image__has(image, "clang") != image__has(other, "clang"))
		return image__has(image, "clang");
	if (bits)
		return bits > 0;
	return strverscmp(image__fact(image, "gcc"), image__fact(other, "gcc")) > 0;
}

void cells__keep_newest(GPtrArray *cells)
{
	const struct image *best = NULL;

	for_each(const struct cell, cell, cells) {
		if (!best || is_newer(cell->image, best))
			best = cell->image;
	}
	for (unsigned int i = cells->len; i--;) {
		if (((struct cell *)cells->pdata[i])->image != best)
			g_ptr_array_remove_index(cells, i);
	}
}

/* Keep the newest image, and those that build for another machine. */
static void keep_newest_and_cross(GPtrArray *cells)
{
	g_autoptr(GPtrArray) newest = g_ptr_array_copy(cells, NULL, NULL);

	g_ptr_array_set_free_func(newest, NULL);
	cells__keep_newest(newest);
	for (unsigned int i = cells->len; i--;) {
		const struct cell *cell = cells->pdata[i];

		if (strcmp(image__fact(cell->image, "native"), "no") != 0 &&
		    !g_ptr_array_find(newest, cell, NULL))
			g_ptr_array_remove_index(cells, i);
	}
}

/* The cells of one image, as they are made. */
struct expansion {
	const struct profile *profile;
	const struct image *image;
	const char *version;
	GPtrArray *cells;
	GHashTable *names;
	size_t budget; /* how many more may be considered */
};

/* An axis is one value, or a list of them. */
static size_t axis_size(const json_t *axis)
{
	return json_is_array(axis) ? json_array_size(axis) : 1;
}

static json_t *axis_value(json_t *axis, size_t i)
{
	return json_is_array(axis) ? json_array_get(axis, i) : axis;
}

/* Does @rule omit the axis @key, or list @text on it? If @text is NULL, @flag is sought instead. */
static bool axis_allows(const json_t *rule, const char *key, const char *text, bool flag)
{
	json_t *axis = json_object_get(rule, key);

	for (size_t i = 0; axis && i < axis_size(axis); i++) {
		json_t *value = axis_value(axis, i);

		if (text ? text__matches(json_string_value(value), text) :
			   json_is_true(value) == flag)
			return true;
	}
	return !axis;
}

static bool rule_matches(const json_t *rule, const struct cell *cell, const char *version)
{
	return axis_allows(rule, "image", cell->image->name, false) &&
	       axis_allows(rule, "compiler", cell->compiler, false) &&
	       axis_allows(rule, "lto", NULL, cell->lto) &&
	       (axis_allows(rule, "variant", cell->variant, false) ||
		(cell->is_build_test && axis_allows(rule, "variant", FROM_SOURCE, false))) &&
	       (!json_object_get(rule, "kernel") ||
		(cell->kernel && axis_allows(rule, "kernel", cell->kernel, false))) &&
	       conditions__hold(json_object_get(rule, "when"), cell->image, version);
}

static json_t *rule_axis(const struct expansion *expansion, const json_t *rule, const char *key)
{
	return json_object_get(rule, key) ?: json_object_get(expansion->profile->settings, key);
}

/*
 * The names on a variant @axis, as cells spell them. If no image could be asked for the source's,
 * the default stands in for them, so that each image still has a cell to show its error.
 */
static GPtrArray *name_variants(const struct profile *profile, const json_t *axis)
{
	g_auto(GStrv) words = json__to_strv(axis);
	GPtrArray *names = strings__new(NULL);

	for_each_string(word, words) {
		g_autofree char *lower = g_ascii_strdown(word, -1);

		if (matrix__get(profile->matrix, "variants", word))
			strings__add(names, lower);
		else if (!strcmp(lower, FROM_SOURCE) && profile->source_variants)
			strings__extend(names, const_strv(profile->source_variants));
		else if (!strcmp(lower, FROM_SOURCE))
			strings__add(names, DEFAULT_VARIANT);
		else
			strings__add(names, profile__source_variant(profile, word) ?: lower);
	}
	return names;
}

/* Add the product of @rule's axes and, for those that it leaves open, the profile's. */
static void include(struct expansion *expansion, const json_t *rule)
{
	const json_t *scope = json_object_get(rule, "image") ? rule : expansion->profile->settings;
	json_t *compilers = rule_axis(expansion, rule, "compiler");
	json_t *ltos = rule_axis(expansion, rule, "lto");
	g_autoptr(GPtrArray) variants =
		name_variants(expansion->profile, rule_axis(expansion, rule, "variant"));
	size_t per_compiler = variants->len;
	size_t per_lto = axis_size(compilers) * per_compiler;

	if (!axis_allows(scope, "image", expansion->image->name, false))
		return;
	for (size_t i = 0; i < axis_size(ltos) * per_lto && expansion->budget;
	     i++, expansion->budget--) {
		g_autofree char *compiler = g_ascii_strdown(
			json_string_value(axis_value(compilers, i % per_lto / per_compiler)), -1);
		const char *variant = strings__strv(variants)[i % per_compiler];
		struct cell *cell = cell__new(expansion->image, compiler,
					      json_is_true(axis_value(ltos, i / per_lto)), variant);

		cell->is_build_test = !matrix__get(expansion->profile->matrix, "variants", variant);
		if (rule_matches(expansion->profile->overrides, cell, expansion->version) &&
		    conditions__hold(json_object_get(rule, "when"), cell->image,
				     expansion->version) &&
		    g_hash_table_add(expansion->names, g_strdup(cell->name)))
			g_ptr_array_add(expansion->cells, cell);
		else
			cell__free(cell);
	}
}

static void exclude(struct expansion *expansion, const json_t *rule)
{
	for (unsigned int i = expansion->cells->len; i--;) {
		struct cell *cell = expansion->cells->pdata[i];

		if (rule_matches(rule, cell, expansion->version)) {
			g_hash_table_remove(expansion->names, cell->name);
			g_ptr_array_remove_index(expansion->cells, i);
		}
	}
}

static void apply(struct expansion *expansion, const json_t *layer, const char *key,
		  void (*action)(struct expansion *, const json_t *))
{
	json_t *rules = json_object_get(layer, key);

	for_each_json(rule, rules)
		action(expansion, rule);
}

/*
 * @words, and the other names of each test that one of them names: as a part of its name, or if
 * @globs as a glob for it.
 */
static GStrv with_other_names(const struct matrix *matrix, const char *const *words, bool globs)
{
	json_t *groups = json_object_get(matrix->known, "other_names");
	g_autoptr(GPtrArray) all = strings__new(words);

	for_each_json(group, groups) {
		g_auto(GStrv) names = json__to_strv(group);

		for_each_string(word, words) {
			const char *mark = !globs && *word == '!' ? "!" : "";
			g_autoptr(GPtrArray) others = strings__new(NULL);

			for_each_string(name, names) {
				if (!(globs ? text__matches(word, name) :
					      !!strcasestr(name, word + strlen(mark))))
					strings__printf(others, "%s%s", mark, name);
			}
			if (others->len < g_strv_length(names))
				strings__extend(all, strings__strv(others));
		}
	}
	return g_strdupv((char **)all->pdata);
}

static void choose_tests(struct cell *cell, const struct profile *profile, const json_t *variant)
{
	const json_t *boot = cell->kernel ? json_object_get(profile->settings, "boot") : NULL;
	const char *choice =
		json__string(boot, "tests") ?: json__string(profile->settings, "tests");
	bool gets_suite = cell->packaged || !strcmp(cell->variant, DEFAULT_VARIANT) ||
			  (profile->custom && !strcmp(cell->variant, CUSTOM_VARIANT)) ||
			  (cell__is_sanitized(cell) && text__matches("all", choice));
	g_auto(GStrv) set = NULL;

	if (profile->test_names) {
		cell->tests = TESTS_SOME;
		cell->test_names =
			with_other_names(profile->matrix, const_strv(profile->test_names), false);
		return;
	}
	if (cell->kernel || !profile__says(profile, "tests", "none"))
		choice = json__string(variant, "tests") ?: (gets_suite ? choice : "smoke");
	if (cell->kernel && text__matches("none", choice)) /* it was asked for, and is only tests */
		choice = "all";
	set = json__to_strv(matrix__get(profile->matrix, "test_sets", choice));
	cell->test_names = set ? with_other_names(profile->matrix, const_strv(set), false) : NULL;
	if (set)
		cell->tests = TESTS_SOME;
	else if (text__matches("all", choice))
		cell->tests = TESTS_ALL;
	else
		cell->tests = text__matches("smoke", choice) ? TESTS_SMOKE : TESTS_NONE;
	cell->only_skipped =
		cell->kernel && cell->tests >= TESTS_SOME && !json__string(boot, "tests");
}

/* The globs of an expected failure or flaky test for a @kind of subject. */
static GStrv subjects(const struct matrix *matrix, const json_t *entry, enum result_kind kind)
{
	g_auto(GStrv) globs = json__to_strv(json_object_get(entry, result_kind__name(kind)));

	return kind == RESULT_TEST ? with_other_names(matrix, const_strv(globs), true) :
				     g_steal_pointer(&globs);
}

static void expect(struct cell *cell, const struct matrix *matrix, const json_t *entry)
{
	for (enum result_kind kind = 0; kind <= RESULT_CHECK; kind++) {
		g_auto(GStrv) patterns =
			result_kind__name(kind) ? subjects(matrix, entry, kind) : NULL;

		for_each_string(pattern, patterns)
			cell__expect(cell, kind, pattern, json__string(entry, "detail"),
				     json__string(entry, "reason"));
	}
}

/* What is known of some source's text says nothing about a distro's package. */
static bool entry_applies(const json_t *entry, const struct cell *cell, const char *version)
{
	return rule_matches(entry, cell, version) &&
	       !(cell->packaged && json_object_get(entry, "source"));
}

void profile__describe(const struct profile *profile, struct cell *cell, const char *version)
{
	const json_t *variant = matrix__get(profile->matrix, "variants", cell->variant);
	g_autofree char *unmet = NULL;
	json_t *entries = json_object_get(profile->matrix->json, "expect");

	cell->packaged = json__flag(variant, "packaged");
	version = cell__version(cell, version);
	unmet = conditions__unmet(json_object_get(variant, "needs"), cell->image, version);
	cell->make_args = json__to_strv(json_object_get(variant, "make"));
	cell->absent = json__to_strv(json_object_get(variant, "absent"));
	cell->present = json__to_strv(json_object_get(variant, "present"));
	cell->link_flags = g_strdup(json__string(variant, "links"));
	if (unmet && cell->image->id && !cell->image->problem && !cell->build_cell)
		cell->skip = g_strdup_printf("the variant %s needs %s", cell->variant, unmet);
	choose_tests(cell, profile, variant);
	for_each_json(entry, entries) {
		if (entry_applies(entry, cell, version))
			expect(cell, profile->matrix, entry);
	}
	entries = json_object_get(profile->matrix->json, "flaky");
	for_each_json(entry, entries) {
		g_auto(GStrv) globs = entry_applies(entry, cell, version) ?
					      subjects(profile->matrix, entry, RESULT_TEST) :
					      NULL;

		for_each_string(glob, globs)
			json_object_set(cell->tries, glob, json_object_get(entry, "tries"));
	}
}

static void pick(GPtrArray *cells, const char *way)
{
	if (text__matches("extremes", way))
		cells__keep_extremes(cells);
	else if (text__matches("newest", way))
		cells__keep_newest(cells);
	else if (text__matches("newest-and-cross", way))
		keep_newest_and_cross(cells);
}

bool profile__excludes_kernel(const struct profile *profile, const struct cell *cell,
			      const char *version)
{
	for_each(const json_t, layer, profile->layers) {
		json_t *rules = json_object_get(layer, "exclude");

		for_each_json(rule, rules) {
			if (json_object_get(rule, "kernel") && rule_matches(rule, cell, version))
				return true;
		}
	}
	return false;
}

/* After each of @cells that "boot" chooses, add its kernel cells. */
static void add_kernel_cells(GPtrArray *cells, const struct profile *profile, const char *version)
{
	const json_t *boot = json_object_get(profile->settings, "boot");
	g_autoptr(GPtrArray) hosts = g_ptr_array_new();

	for_each(struct cell, cell, cells) {
		if (rule_matches(boot, cell, version))
			g_ptr_array_add(hosts, cell);
	}
	pick(hosts, json__string(boot, "pick") ?: "all");
	for_each(const struct cell, host, hosts) {
		unsigned int at = 0;

		g_ptr_array_find(cells, host, &at);
		for_each_string(word, profile->kernels) {
			g_autofree char *name = kernel__name(word);
			struct cell *cell = cell__new_booted(host, name);

			if (cells->len > CELLS_MAX ||
			    profile__excludes_kernel(profile, cell, version))
				cell__free(cell);
			else
				g_ptr_array_insert(cells, (int)++at, cell);
		}
	}
}

const struct image *cells__coverage_image(const GPtrArray *cells)
{
	g_autoptr(GPtrArray) fit = g_ptr_array_new();

	for_each(struct cell, cell, cells) {
		const struct image *image = cell->image;

		if (cell->tests >= TESTS_SOME && !cell->kernel && !image->problem &&
		    image__is_native(image) && !image__has(image, "host") &&
		    version__compare(image__fact(image, "gcc"), GCOV_OLDEST_GCC) >= 0)
			g_ptr_array_add(fit, cell);
	}
	cells__keep_newest(fit);
	return fit->len ? ((struct cell *)fit->pdata[0])->image : NULL;
}

/* This leaves a build for the gate to start from. It has the known faults of gcc's default cell. */
static void add_coverage_cell(GPtrArray *cells)
{
	const struct image *image = cells__coverage_image(cells);
	const struct cell *like = NULL;
	struct cell *cell;
	unsigned int at = cells->len;

	for_each(const struct cell, each, cells) {
		if (each->image == image && !each->lto && !each->kernel &&
		    !strcmp(each->compiler, "gcc") && !strcmp(each->variant, DEFAULT_VARIANT))
			like = each;
	}
	if (!like)
		return;
	cell = cell__new_coverage(image);
	for_each(const struct expectation, known, like->expectations) {
		if (known->kind == RESULT_CAUSE)
			cell__expect(cell, known->kind, known->pattern, known->detail,
				     known->reason);
	}
	while (((struct cell *)cells->pdata[at - 1])->image != image)
		at--;
	g_ptr_array_insert(cells, (int)at, cell);
}

GPtrArray *profile__expand(const struct profile *profile, const GPtrArray *images,
			   const char *version, GError **error)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(cell__free);
	g_autoptr(GHashTable) names = string_table__new(NULL);
	struct expansion expansion = {
		.profile = profile,
		.version = version,
		.names = names,
		.budget = CELLS_MAX + 1,
	};

	for_each(const struct image, image, images) {
		expansion.image = image;
		expansion.cells = g_ptr_array_new_with_free_func(cell__free);
		include(&expansion, profile->settings);
		for_each(const json_t, layer, profile->layers) {
			apply(&expansion, layer, "exclude", exclude);
			apply(&expansion, layer, "include", include);
		}
		g_ptr_array_extend_and_steal(all, expansion.cells);
	}
	if (!profile->images_named || !profile__says(profile, "pick", "newest"))
		pick(all, json__string(profile->settings, "pick"));
	if (profile->kernels)
		add_kernel_cells(all, profile, version);
	if (!expansion.budget || all->len > CELLS_MAX)
		return bad_input_ptr(error, "%s makes more than %d cells", profile->matrix->path,
				     CELLS_MAX);
	for_each(struct cell, cell, all)
		profile__describe(profile, cell, version);
	if (profile__is(profile, "coverage") && !profile->test_names)
		add_coverage_cell(all);
	g_ptr_array_set_free_func(all, NULL);
	return g_steal_pointer(&all);
}
