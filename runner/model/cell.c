#include "model/cell.h"

static const char *const level_names[] = { "none", "smoke", "some", "all", NULL };

static const struct field fields[] = {
	FIELD(cell, compiler, "compiler", FIELD_REQUIRED),
	FIELD(cell, lto, "lto", FIELD_REQUIRED),
	FIELD(cell, variant, "variant", FIELD_REQUIRED),
	FIELD(cell, is_build_test, "from_source", 0),
	FIELD(cell, packaged, "packaged", 0),
	FIELD(cell, coverage, "coverage", 0),
	FIELD(cell, make_args, "make", FIELD_RAW | FIELD_ALWAYS),
	FIELD(cell, absent, "absent", FIELD_RAW | FIELD_ALWAYS),
	FIELD(cell, present, "present", FIELD_RAW | FIELD_ALWAYS),
	FIELD(cell, link_flags, "links", FIELD_RAW),
	FIELD(cell, test_names, "test_names", FIELD_RAW | FIELD_ALWAYS),
	FIELD(cell, tries, "tries", 0),
	FIELD(cell, skip, "skip", FIELD_RAW),
	FIELD(cell, kernel, "kernel", 0),
	FIELD(cell, kernel_id, "kernel_id", 0),
	FIELD(cell, kernel_option, "kernel_option", FIELD_RAW),
	FIELD(cell, root_id, "root_id", 0),
	FIELD(cell, problem, "problem", 0),
	FIELD(cell, optional, "optional", 0),
	FIELD(cell, on_host, "on_host", 0),
	FIELD(cell, only_skipped, "only_skipped", 0),
	{},
};

static void expectation__free(void *data)
{
	struct expectation *expectation = data;

	g_free(expectation->pattern);
	g_free(expectation->detail);
	g_free(expectation->reason);
	g_free(expectation);
}

struct cell *cell__new(const struct image *image, const char *compiler, bool lto,
		       const char *variant)
{
	struct cell *cell = g_new0(struct cell, 1);

	cell->name =
		g_strdup_printf("%s/%s%s/%s", image->name, compiler, lto ? "+lto" : "", variant);
	cell->image = image;
	cell->compiler = g_strdup(compiler);
	cell->lto = lto;
	cell->variant = g_strdup(variant);
	cell->expectations = g_ptr_array_new_with_free_func(expectation__free);
	cell->tries = json_object();
	return cell;
}

struct cell *cell__new_booted(const struct cell *build_cell, const char *kernel)
{
	struct cell *cell = cell__new(build_cell->image, build_cell->compiler, build_cell->lto,
				      build_cell->variant);

	text__set(&cell->name, g_strconcat(build_cell->name, "@", kernel, NULL));
	cell->is_build_test = build_cell->is_build_test;
	cell->build_cell = build_cell;
	cell->kernel = g_strdup(kernel);
	return cell;
}

struct cell *cell__new_coverage(const struct image *image)
{
	struct cell *cell = cell__new(image, "gcc", false, COVERAGE_VARIANT);

	cell->coverage = true;
	json_object_set_new(cell->tries, "*", json_integer(1));
	return cell;
}

char *cell__describe(const struct cell *cell)
{
	char *const *arguments = (cell->build_cell ?: cell)->make_args;
	GString *text = g_string_new(cell->compiler);

	if (arguments && arguments[0] && !arguments[1] && !strchr(arguments[0], ' '))
		g_string_append_printf(text, " with %s", arguments[0]);
	else if (strcmp(cell->variant, DEFAULT_VARIANT) != 0)
		g_string_append_printf(text, " (%s)", cell->variant);
	if (cell->lto)
		g_string_append(text, " with LTO");
	if (cell->kernel)
		g_string_append_printf(text, " as root under the %s kernel", cell->kernel);
	return g_string_free(text, false);
}

const char *kernel__path(const char *word)
{
	const char *mark = strpbrk(word, "=/");

	if (!mark)
		return text__matches_any(STRV("*.deb", "*.rpm"), word) ? word : NULL;
	return *mark == '=' ? mark + 1 : word;
}

char *kernel__name(const char *word)
{
	const char *path = kernel__path(word);
	g_autofree char *full = g_canonicalize_filename(word, NULL);
	g_autofree char *name =
		path == word ? g_path_get_basename(full) : g_strndup(word, strcspn(word, "="));

	g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-", '-');
	return g_ascii_strdown(*name ? name : "kernel", -1);
}

void cell__free(void *data)
{
	struct cell *cell = data;

	if (!cell)
		return;
	fields__clear(fields, cell);
	g_free(cell->name);
	g_ptr_array_unref(cell->expectations);
	g_free(cell);
}

bool cell__is_plainer(const struct cell *cell, const struct cell *other)
{
	bool is_default = !strcmp(cell->variant, DEFAULT_VARIANT);

	if (cell->lto != other->lto)
		return other->lto;
	if (is_default != !strcmp(other->variant, DEFAULT_VARIANT))
		return is_default;
	if (image__is_native(cell->image) != image__is_native(other->image))
		return image__is_native(cell->image);
	return compiler__is_clang(other->compiler) && !compiler__is_clang(cell->compiler);
}

const char *cell__short_name(const struct cell *cell)
{
	return cell->name + strlen(cell->image->name) + 1;
}

bool test_word__names(const char *part, const char *suite, const char *name)
{
	return strcasestr(name, part) || (suite && strcasestr(suite, part));
}

bool cell__names_exactly(const struct cell *cell, const char *prefix, const char *text)
{
	g_autofree char *word = g_strconcat(prefix, text, NULL);

	return cell->test_names && g_strv_contains(const_strv(cell->test_names), word);
}

bool cell__leaves_out(const struct cell *cell, const char *suite, const char *name)
{
	for_each_string(part, cell->test_names) {
		if (*part == '!' && test_word__names(part + 1, suite, name))
			return true;
	}
	return false;
}

void cell__set_tests(struct cell *cell, const char *const *words)
{
	g_strfreev(cell->test_names);
	cell->test_names = g_strdupv((char **)words);
	cell->tests = words ? TESTS_SOME : TESTS_ALL;
}

bool cell__wants(const struct cell *cell, const char *suite, const char *name)
{
	bool named = false, any_named = false, any_left_out = false;

	if (cell->tests != TESTS_SOME)
		return cell->tests == TESTS_ALL;
	for_each_string(part, cell->test_names) {
		if (g_str_has_prefix(part, BY_SUITE) || g_str_has_prefix(part, BY_FILE))
			continue;
		any_left_out |= *part == '!';
		any_named |= *part != '!';
		named |= *part != '!' && test_word__names(part, suite, name);
	}
	return cell__names_exactly(cell, BY_SUITE, name) ||
	       (suite && cell__names_exactly(cell, BY_SUITE, suite)) ||
	       ((named || (any_left_out && !any_named)) && !cell__leaves_out(cell, suite, name));
}

const char *cell__version(const struct cell *cell, const char *source_version)
{
	return cell->packaged ? image__fact(cell->image, PACKAGED_FACT) : source_version;
}

bool cell__runs_natively(const struct cell *cell)
{
	return cell->kernel || image__is_native(cell->image);
}

bool cell__is_sanitized(const struct cell *cell)
{
	for_each_string(word, cell->make_args) {
		if (strstr(word, "-fsanitize="))
			return true;
	}
	return false;
}

unsigned int cell__tries(const struct cell *cell, const char *name)
{
	for_each_member(glob, tries, cell->tries) {
		if (text__matches(glob, name))
			return json_integer_value(tries);
	}
	return TRIES_USUAL;
}

void cell__expect(struct cell *cell, enum result_kind kind, const char *pattern, const char *detail,
		  const char *reason)
{
	struct expectation *expectation = g_new(struct expectation, 1);

	*expectation = (struct expectation){
		.kind = kind,
		.pattern = g_strdup(pattern),
		.detail = g_strdup(detail),
		.reason = text__one_line(reason),
	};
	g_ptr_array_add(cell->expectations, expectation);
}

static bool part_matches(const char *glob, const char *text)
{
	g_autofree char *anywhere = g_strconcat("*", glob, "*", NULL);

	return g_pattern_match_simple(anywhere, text);
}

bool expectation__names(const struct expectation *expectation, enum result_kind kind,
			const char *subject)
{
	if (expectation->kind != kind)
		return false;
	return kind == RESULT_CAUSE ? part_matches(expectation->pattern, subject) :
				      text__matches(expectation->pattern, subject);
}

const struct expectation *cell__expected(const struct cell *cell, enum result_kind kind,
					 const char *subject, enum status status,
					 const char *detail)
{
	for_each(const struct expectation, expectation, cell->expectations) {
		if (status == STATUS_FAIL && expectation__names(expectation, kind, subject) &&
		    part_matches(expectation->detail ?: "", detail ?: ""))
			return expectation;
	}
	return NULL;
}

const struct expectation *cell__expects(const struct cell *cell, const struct result *result)
{
	return cell__expected(cell, result->kind, result->name, result->status, result->reason);
}

json_t *cell__to_json(const struct cell *cell)
{
	json_t *json = fields__to_json(fields, cell), *expect = json_array();

	for_each(const struct expectation, one, cell->expectations)
		json_array_append_new(expect, json_pack("{ss ss ss* ss}", "kind",
							result_kind__name(one->kind), "pattern",
							one->pattern, "detail", one->detail,
							"reason", one->reason));
	json_object_update_new(json, json_pack("{ss ss so}", "image", cell->image->name, "tests",
					       level_names[cell->tests], "expect", expect));
	return json;
}

static bool read_expectations(struct cell *cell, json_t *array)
{
	for_each_json(json, array) {
		const char *name = json__string(json, "kind") ?: "", *pattern, *reason;
		enum result_kind kind = RESULT_CHECK;

		while (kind && g_strcmp0(result_kind__name(kind), name) != 0)
			kind--;
		if (!kind || json_unpack(json, "{ss ss}", "pattern", &pattern, "reason", &reason))
			return false;
		cell__expect(cell, kind, pattern, json__string(json, "detail"), reason);
	}
	return true;
}

/* Make @cell, which has a kernel, a kernel cell of the one of its name among the @earlier cells. */
static bool link_to_build(struct cell *cell, const GPtrArray *earlier)
{
	for (unsigned int i = earlier->len; i-- && !cell->build_cell;) {
		if (!strcmp(((struct cell *)earlier->pdata[i])->name, cell->name))
			cell->build_cell = earlier->pdata[i];
	}
	text__set(&cell->name, g_strconcat(cell->name, "@", cell->kernel, NULL));
	return cell->build_cell && cell->tests != TESTS_NONE;
}

struct cell *cell__from_json(json_t *json, const GPtrArray *images, const GPtrArray *earlier)
{
	const struct image *image = images__find(images, json__string(json, "image") ?: "");
	g_autofree char *compiler = json__line(json, "compiler");
	g_autofree char *variant = json__line(json, "variant");
	struct cell *cell;

	if (!image || !compiler || !variant)
		return NULL;
	cell = cell__new(image, compiler, json__flag(json, "lto"), variant);
	while (level_names[cell->tests] &&
	       g_strcmp0(level_names[cell->tests], json__string(json, "tests")) != 0)
		cell->tests++;
	if (!level_names[cell->tests] || !fields__read(fields, cell, json) ||
	    !read_expectations(cell, json_object_get(json, "expect")) ||
	    (cell->kernel ? !link_to_build(cell, earlier) : cell->on_host || cell->only_skipped))
		g_clear_pointer(&cell, cell__free);
	return cell;
}
