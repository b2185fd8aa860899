#include "history/summary.h"

#include "store/run.h"
#include "store/verdict.h"

/* Change this with the types, or with what goes into them. */
#define SUMMARY_VERSION 6
#define SUMMARY_FILE "summary"

#define RESULT_TYPE "(yybbuussssss)"
#define CELL_TYPE "(ssssssssyyybbuxdduau)"
#define DATA_TYPE "(sa" RESULT_TYPE "a" CELL_TYPE ")"

static const struct field head_fields[] = {
	FIELD(summary, version, "version", FIELD_REQUIRED),
	FIELD(summary, stored_bytes, "stored_bytes", FIELD_REQUIRED),
	FIELD(summary, data_hash, "data_hash", FIELD_REQUIRED),
	FIELD(summary, id, "id", FIELD_REQUIRED),
	FIELD(summary, label, "label", FIELD_REQUIRED),
	FIELD(summary, project, "project", FIELD_REQUIRED | FIELD_RAW),
	FIELD(summary, shard, "shard", FIELD_REQUIRED),
	FIELD(summary, problem, "problem", FIELD_REQUIRED),
	FIELD(summary, source, "source", FIELD_REQUIRED),
	FIELD(summary, location, "location", FIELD_REQUIRED),
	FIELD(summary, sha256, "sha256", FIELD_REQUIRED),
	FIELD(summary, head, "head", FIELD_REQUIRED),
	FIELD(summary, dm_digest, "dm_digest", FIELD_REQUIRED),
	FIELD(summary, mounts, "mounts", FIELD_REQUIRED),
	FIELD(summary, cell_names, "cell_names", FIELD_REQUIRED | FIELD_RAW),
	FIELD(summary, cell_counts, "cell_counts", FIELD_REQUIRED),
	FIELD(summary, status, "status", FIELD_REQUIRED),
	FIELD(summary, complete, "complete", 0),
	FIELD(summary, untrusted, "untrusted", 0),
	FIELD(summary, gate, "gate", 0),
	FIELD(summary, is_resumable, "resumable", 0),
	FIELD(summary, has_build_tests, "build_tests", 0),
	FIELD(summary, has_whole_suite, "whole_suite", 0),
	FIELD(summary, has_some_tests, "some_tests", 0),
	FIELD(summary, seconds, "seconds", 0),
	FIELD(summary, is_compared, "compared", 0),
	FIELD(summary, has_nothing_new, "nothing_new", 0),
	FIELD(summary, regressions, "regressions", 0),
	{},
};

struct summary_builder {
	GVariantBuilder results;
	GHashTable *indexes; /* all of a result: its index. Most cells have the same ones. */
	GTree *cell; /* a key: the index of the cell's result */
	unsigned int flaky; /* among those */
};

/* A second result with one key, such as the same error further down a file, gets a number. */
static void add_result(struct summary_builder *builder, struct result_summary result)
{
	char *key = g_strdup(result.key);
	g_autofree char *whole = NULL;
	gpointer index;

	for (int n = 2; g_tree_lookup_extended(builder->cell, key, NULL, NULL); n++)
		text__set(&key, g_strdup_printf("%s #%d", result.key, n));
	if (result.status == STATUS_PASS || !result.reason)
		result.reason = "";
	whole = g_strdup_printf("%d%d%d %u %u %s\n%s\n%s", result.status, result.cached,
				result.expected, result.passes, result.failures, key, result.name,
				result.reason);
	builder->flaky += result_summary__varied(&result);
	if (!g_hash_table_lookup_extended(builder->indexes, whole, NULL, &index)) {
		g_autofree char *gist = text__replaced(
			result.status == STATUS_FAIL ? result.reason : "",
			REGEX(STATED_RATE "|/tmp/\\S*|\\b[[:xdigit:]x]*\\d[[:xdigit:]x]*\\b|\\d+"),
			"");

		index = GUINT_TO_POINTER(g_hash_table_size(builder->indexes));
		g_hash_table_insert(builder->indexes, g_steal_pointer(&whole), index);
		g_variant_builder_add(&builder->results, RESULT_TYPE, result.kind, result.status,
				      result.expected, result.cached, result.passes,
				      result.failures, key, result.group ?: key, result.name,
				      result.reason, gist, result.other_names ?: "");
	}
	g_tree_insert(builder->cell, key, index);
}

static void add_cause(struct summary_builder *builder, enum result_kind kind,
		      const struct cause *cause, bool expected)
{
	g_autofree char *text = cause__describe(cause);
	g_autofree char *group = cause__key(cause);
	/*
	 * Remove what varies between runs: line numbers, offsets, temporary files and the
	 * compiler's suggestions.
	 */
	g_autofree char *steady = text__replaced(
		text, REGEX(":\\d+|\\+0x[[:xdigit:]]+|/tmp/(?!build/)[^\\s:]*|; did you mean.*"),
		"");
	bool undefined = g_str_has_prefix(group, "undefined ");
	g_autofree char *key = g_strconcat(kind == RESULT_CAUSE ? "cause " : "warning ",
					   undefined ? group : steady, NULL);
	const struct result_summary result = {
		.kind = kind,
		.status = STATUS_FAIL,
		.expected = expected,
		.key = key,
		.group = group,
		.name = text,
	};

	if (!undefined || !g_tree_lookup_extended(builder->cell, key, NULL, NULL))
		add_result(builder, result);
}

/* A step that failed with causes has those for its results. */
static void add_step(struct summary_builder *builder, const struct cell_verdict *cell,
		     enum step_kind step, const char *key)
{
	const struct record *record = step == STEP_BUILD ? cell->build : cell->test;
	struct result_summary result = {
		.kind = step == STEP_BUILD ? RESULT_BUILD_STEP : RESULT_TEST_STEP,
		.status = record ? record->status : STATUS_ERROR,
		.key = key,
		.name = step == STEP_BUILD ? "the build" : "the test step",
		.reason = record ? record->reason : "not run",
	};
	bool whole = result.status != STATUS_FAIL;

	for_each(const struct fault, fault, cell->faults) {
		if (fault->step == step && fault->cause)
			add_cause(builder, RESULT_CAUSE, fault->cause, fault->expected);
		whole |= fault->kind == result.kind;
	}
	if (whole)
		add_result(builder, result);
}

/* The result that passes shows that they were sought. Races in one folder often have one cause. */
static void add_hazards(struct summary_builder *builder, enum result_kind kind, json_t *hazards)
{
	const char *prefix = kind == RESULT_RACE ? "race " : "sanitizer ";

	if (hazards)
		add_result(builder, (struct result_summary){ .kind = kind,
							     .status = STATUS_PASS,
							     .key = prefix,
							     .name = "" });
	for_each_member(name, text, hazards) {
		g_autofree char *key = g_strconcat(prefix, name, NULL);
		g_autofree char *folder = kind == RESULT_RACE ? g_path_get_dirname(key) : NULL;

		add_result(builder, (struct result_summary){ .kind = kind,
							     .status = STATUS_FAIL,
							     .key = key,
							     .group = folder,
							     .name = json_string_value(text) });
	}
}

static void add_build(struct summary_builder *builder, const struct cell_verdict *cell)
{
	add_step(builder, cell, STEP_BUILD, "build");
	if (!cell->build || cell->build->status != STATUS_PASS || cell->cell->build_cell)
		return;
	for_each_member(feature, on, cell->build->features) {
		g_autofree char *line = text__one_line(feature);
		g_autofree char *name = g_strconcat("feature ", line, NULL);

		add_result(builder, (struct result_summary){
					    .kind = RESULT_FEATURE,
					    .status = json_is_true(on) ? STATUS_PASS : STATUS_SKIP,
					    .key = name,
					    .name = name });
	}
	add_hazards(builder, RESULT_RACE, cell->build->hazards);
	if (!cell->build->warnings)
		return;
	for_each(const struct cause, warning, cell->build->warnings)
		add_cause(builder, RESULT_WARNING, warning, false);
}

/* Where the step was cut short, a skip may be for that reason alone. */
static void add_test(struct summary_builder *builder, const struct cell_verdict *cell,
		     const struct result *test)
{
	g_autofree char *name = g_strconcat(result_kind__name(test->kind), " ", test->name, NULL);
	g_autofree char *key = result__key(test);
	g_autofree char *list = test->other_names ? g_strjoinv("\ntest ", test->other_names) : NULL;
	g_autofree char *others = list ? g_strconcat("\ntest ", list, "\n", NULL) : NULL;
	bool cached = cell->test->cached || test->cached_from;
	const struct result_summary result = {
		.kind = test->kind,
		.status = test->status,
		.expected = cell__expects(cell->cell, test),
		.cached = cached,
		.passes = cached ? 0 : test->passes,
		.failures = cached ? 0 : test->failures,
		.key = key,
		.name = name,
		.reason = test->reason,
		.other_names = others,
	};

	if (test->status != STATUS_SKIP || cell->test->status <= STATUS_PASS)
		add_result(builder, result);
}

static void add_tests(struct summary_builder *builder, const struct cell_verdict *cell,
		      const char *selection)
{
	g_autofree char *key = g_strconcat("tests ", selection, NULL);

	add_step(builder, cell, STEP_TEST, key);
	if (!cell->test)
		return;
	for_each(const struct result, test, cell->test->results)
		add_test(builder, cell, test);
	add_hazards(builder, RESULT_SANITIZER, cell->test->hazards);
}

static char *name_selection(const struct cell *cell)
{
	g_autofree char *names = cell->test_names ? g_strjoinv(",", cell->test_names) : NULL;

	return cell->tests == TESTS_ALL ? g_strdup(SELECTION_ALL) :
					  g_strdup_printf("%d %s", cell->tests, names ?: "");
}

/* A guest's kernel is known by its id, and the host's by its @release. */
static char *name_kernel(const struct cell *cell, const char *release)
{
	if (!cell->build_cell || cell->on_host)
		return g_strdup(release ?: "");
	if (!cell->kernel_id)
		return g_strdup("");
	return g_strdup_printf("%s %.12s", cell->kernel, cell->kernel_id);
}

static GVariant *build_cell(struct summary_builder *builder, const struct cell_verdict *verdict)
{
	static const struct record none = { .status = STATUS_ERROR };
	const struct cell *cell = verdict->cell;
	const struct record *build = verdict->build ?: &none, *test = verdict->test ?: &none;
	const struct record *own = cell->build_cell ? &none : build;
	bool clean =
		own->status == STATUS_PASS && !own->cached && !own->incremental && !own->shared;
	g_autofree char *selection = name_selection(cell);
	g_autofree char *make = text__command(const_strv(cell->build->cell->make_args));
	g_autofree char *kernel = name_kernel(cell, test->kernel ?: build->kernel);
	g_autoptr(GArray) indexes = g_array_new(false, false, sizeof(guint32));

	builder->flaky = 0;
	add_build(builder, verdict);
	if (cell->test && build->status == STATUS_PASS)
		add_tests(builder, verdict, selection);
	for_each_listed(node, builder->cell)
		g_array_append_val(indexes, (guint32){ GPOINTER_TO_UINT(g_tree_node_value(node)) });
	g_tree_remove_all(builder->cell);
	return g_variant_new("(ssssssssyyybbuxddu@au)", cell->name, cell->image->name,
			     cell->image->id ?: "", kernel, make, build->host ?: "", selection,
			     own->binary ?: "", build->status, test->status, verdict->effect,
			     test != &none && !test->cached,
			     own->warnings && own->status == STATUS_PASS, builder->flaky, own->size,
			     clean ? own->seconds : 0.0, verdict->seconds, own->slots,
			     g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, indexes->data,
						       indexes->len, sizeof(guint32)));
}

static GBytes *serialise(const struct verdict *verdict)
{
	g_autoptr(GHashTable) indexes = string_table__new(NULL);
	g_autoptr(GTree) cell = string_tree__new(NULL);
	struct summary_builder builder = { .indexes = indexes, .cell = cell };
	g_autofree char *behaviour = json_dumps(verdict->run->behaviour, JSON_COMPACT);
	GVariantBuilder cell_list;
	g_autoptr(GVariant) data = NULL;

	g_variant_builder_init(&builder.results, G_VARIANT_TYPE("a" RESULT_TYPE));
	g_variant_builder_init(&cell_list, G_VARIANT_TYPE("a" CELL_TYPE));
	for_each(const struct cell_verdict, one, verdict->cells) {
		GVariant *cell_summary = build_cell(&builder, one);

		g_variant_get_data(cell_summary); /* serialised, it is a tenth of the size */
		g_variant_builder_add_value(&cell_list, cell_summary);
	}
	data = g_variant_new(DATA_TYPE, behaviour ?: "", &builder.results, &cell_list);
	return g_variant_get_data_as_bytes(g_variant_ref_sink(data));
}

static enum status to_status(guint8 byte)
{
	return MIN(byte, STATUS_FAIL);
}

static void read_results(struct summary *summary, GVariantIter *results)
{
	gboolean expected, cached;
	guint8 kind, status;
	struct result_summary result;

	while (g_variant_iter_next(results, "(yybbuu&s&s&s&s&s&s)", &kind, &status, &expected,
				   &cached, &result.passes, &result.failures, &result.key,
				   &result.group, &result.name, &result.reason, &result.gist,
				   &result.other_names)) {
		result.kind = MIN(kind, RESULT_CHECK);
		result.status = to_status(status);
		result.expected = expected;
		result.cached = cached;
		g_array_append_val(summary->results, result);
	}
}

static void read_cells(struct summary *summary, GVariantIter *cell_list)
{
	struct cell_summary o = { .run = summary };
	gboolean tested, whole_warnings;
	guint8 build, test, effect;
	GVariant *results;

	while (g_variant_iter_next(cell_list, "(&s&s&s&s&s&s&s&syyybbuxddu@au)", &o.cell, &o.image,
				   &o.image_id, &o.kernel, &o.make, &o.host, &o.selection,
				   &o.binary, &build, &test, &effect, &tested, &whole_warnings,
				   &o.flaky, &o.size, &o.clean_seconds, &o.seconds, &o.slots,
				   &results)) {
		o.build = to_status(build);
		o.test = to_status(test);
		o.effect = to_status(effect);
		o.tested = tested;
		o.whole_warnings = whole_warnings;
		o.results = g_variant_get_fixed_array(results, &o.count, sizeof(guint32));
		for (gsize i = 0; i < o.count; i++)
			o.count = o.results[i] < summary->results->len ? o.count : i;
		g_variant_unref(results);
		g_array_append_val(summary->cell_list, o);
	}
	for (unsigned int i = 0; i < summary->cell_list->len; i++) {
		const struct cell_summary *cell_summary = summary__cell_at(summary, i);

		g_hash_table_insert(summary->cells, (char *)cell_summary->cell,
				    (void *)cell_summary);
	}
}

static void read_body(struct summary *summary, GBytes *bytes)
{
	g_autoptr(GVariantIter) results = NULL;
	g_autoptr(GVariantIter) cell_list = NULL;

	summary->data = g_variant_new_from_bytes(G_VARIANT_TYPE(DATA_TYPE), bytes, false);
	g_variant_get(g_variant_ref_sink(summary->data), "(&sa" RESULT_TYPE "a" CELL_TYPE ")",
		      &summary->behaviour, &results, &cell_list);
	summary->results = g_array_new(false, false, sizeof(struct result_summary));
	summary->cell_list = g_array_new(false, false, sizeof(struct cell_summary));
	summary->cells = g_hash_table_new(g_str_hash, g_str_equal);
	read_results(summary, results);
	read_cells(summary, cell_list);
}

static gint64 file_size(const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir ?: "", name, NULL);
	struct stat st;

	return stat(path, &st) ? 0 : st.st_size;
}

static void note_cells(struct summary *summary, const struct verdict *verdict)
{
	unsigned int count[STATUS_COUNT] = { 0 }, at = 0;

	summary->cell_names = g_new0(char *, verdict->cells->len + 1);
	for_each(const struct cell_verdict, cell, verdict->cells) {
		summary->cell_names[at++] = g_strdup(cell->cell->name);
		summary->has_build_tests |= cell->cell->is_build_test;
		summary->has_whole_suite |= cell->cell->tests == TESTS_ALL;
		summary->has_some_tests |= cell->cell->tests == TESTS_SOME;
		count[cell->effect]++;
	}
	summary->cell_counts =
		g_strdup_printf("%u/%u/%u/%u", count[STATUS_PASS], count[STATUS_SKIP],
				count[STATUS_FAIL], count[STATUS_ERROR]);
}

struct summary *summary__new(const struct run *run)
{
	const struct plan *plan = run->plan;
	g_autoptr(verdict_t) verdict = verdict__new(run);
	g_autoptr(GBytes) body = serialise(verdict);
	struct summary *summary = g_new(struct summary, 1);

	*summary = (struct summary){
		.dir = g_strdup(run->dir),
		.id = g_strdup(run->id ?: ""),
		.label = g_strdup(plan->label ?: ""),
		.project = g_strdup(plan->project ?: ""),
		.shard = g_strdup(plan->shard ?: ""),
		.problem = g_strdup(plan->problem ?: ""),
		.source = g_strdup(plan->source.name),
		.location = g_strdup(plan->source.location ?: plan->source.name),
		.sha256 = g_strdup(plan->source.sha256),
		.head = g_strdup(plan->source.head ?: ""),
		.dm_digest = g_strdup(plan->dm_digest ?: ""),
		.mounts = g_strdup(plan->mounts ?: ""),
		.status = verdict__overall(verdict),
		.complete = run->complete,
		.untrusted = plan->untrusted,
		.gate = plan->base,
		.is_resumable = run__is_resumable(run),
		.seconds = run->seconds,
		.version = SUMMARY_VERSION,
		.data_hash = g_bytes_hash(body),
		.stored_bytes = file_size(run->dir, PLAN_FILE) + run->journal_bytes,
	};
	note_cells(summary, verdict);
	read_body(summary, body);
	return summary;
}

/* The file has the hash of its head, the head as a line of JSON, and then the body. */
void summary__save(const struct summary *summary)
{
	g_autofree char *path = g_build_filename(summary->dir, SUMMARY_FILE, NULL);
	g_autoptr(json_t) json = fields__to_json(head_fields, summary);
	g_autofree char *head = json_dumps(json, JSON_COMPACT);
	g_autoptr(GString) file = g_string_new(NULL);

	g_string_printf(file, "%u%s\n", g_str_hash(head), head);
	g_string_append_len(file, g_variant_get_data(summary->data),
			    (gssize)g_variant_get_size(summary->data));
	g_file_set_contents(path, file->str, (gssize)file->len, NULL);
}

static bool read_head(struct summary *summary, FILE *file)
{
	g_autofree char *line = NULL;
	g_autoptr(json_t) json = NULL;
	size_t size = 0;
	guint64 hash;
	char *head;

	if (getline(&line, &size, file) <= 0)
		return false;
	hash = g_ascii_strtoull(g_strchomp(line), &head, 10);
	json = hash == g_str_hash(head) ? json_loads(head, 0, NULL) : NULL;
	return fields__read(head_fields, summary, json) && summary->version == SUMMARY_VERSION &&
	       summary->status < STATUS_COUNT &&
	       summary->stored_bytes ==
		       file_size(summary->dir, PLAN_FILE) + file_size(summary->dir, JOURNAL_FILE);
}

/* NULL unless @dir has a summary that is current and whole. */
static struct summary *load(const char *dir, bool with_body)
{
	g_autofree char *path = g_build_filename(dir, SUMMARY_FILE, NULL);
	g_autoptr(FILE) file = fopen(path, "re");
	g_autoptr(summary_t) summary = g_new0(struct summary, 1);
	g_autoptr(GBytes) body = NULL;

	summary->dir = g_strdup(dir);
	if (!file || !read_head(summary, file))
		return NULL;
	if (!with_body)
		return g_steal_pointer(&summary);
	body = file__rest(file, NULL);
	if (!body || g_bytes_hash(body) != summary->data_hash)
		return NULL;
	read_body(summary, body);
	return g_steal_pointer(&summary);
}

static struct summary *make_and_save(const char *dir, GError **error)
{
	g_autoptr(run_t) run = run__read(dir, error);
	struct summary *summary = run ? summary__new(run) : NULL;

	if (summary && !run->live)
		summary__save(summary);
	return summary;
}

struct summary *summary__open(const char *dir, GError **error)
{
	return load(dir, true) ?: make_and_save(dir, error);
}

struct summary *summary__open_head(const char *dir, GError **error)
{
	return load(dir, false) ?: make_and_save(dir, error);
}

void summary__free(void *data)
{
	struct summary *summary = data;

	if (!summary)
		return;
	fields__clear(head_fields, summary);
	g_clear_pointer(&summary->cells, g_hash_table_unref);
	g_clear_pointer(&summary->cell_list, g_array_unref);
	g_clear_pointer(&summary->results, g_array_unref);
	g_clear_pointer(&summary->data, g_variant_unref);
	g_free(summary->dir);
	g_free(summary);
}

char *summary__source(const struct summary *summary)
{
	const char *mark = *summary->head ? summary->head : summary->sha256;
	g_autofree char *brief = g_utf8_substring(mark, 0, MIN(g_utf8_strlen(mark, -1), 12));

	return g_strdup_printf("%s (%s%s%s)", summary->source, *summary->head ? "" : "sha256 ",
			       brief, g_str_has_suffix(mark, "-dirty") ? "-dirty" : "");
}

const struct cell_summary *summary__cell(const struct summary *summary, const char *name)
{
	return g_hash_table_lookup(summary->cells, name);
}

const struct result_summary *cell_summary__result(const struct cell_summary *cell_summary,
						  gsize index)
{
	if (index >= cell_summary->count)
		return NULL;
	return &g_array_index(cell_summary->run->results, struct result_summary,
			      cell_summary->results[index]);
}

const struct result_summary *cell_summary__find(const struct cell_summary *cell_summary,
						const char *key)
{
	for (gsize low = 0, high = cell_summary->count; low < high;) {
		gsize middle = (low + high) / 2;
		const struct result_summary *result = cell_summary__result(cell_summary, middle);
		int order = strcmp(key, result->key);

		if (!order)
			return result;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}
