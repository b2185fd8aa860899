#include "model/plan.h"

static const struct field source_fields[] = {
	FIELD(source, location, "location", 0),
	FIELD(source, name, "name", FIELD_REQUIRED),
	FIELD(source, sha256, "sha256", FIELD_REQUIRED),
	FIELD(source, snapshot, "snapshot", FIELD_REQUIRED),
	FIELD(source, head, "head", 0),
	FIELD(source, version, "version", 0),
	{},
};

static const struct field settings[] = {
	FIELD(plan, project, "build_cmd", FIELD_RAW),
	FIELD(plan, rerun, "rerun", FIELD_RAW | FIELD_REQUIRED),
	FIELD(plan, test_options, "test_options", FIELD_RAW),
	FIELD(plan, matrix_option, "matrix_option", FIELD_RAW),
	FIELD(plan, folders, "folders", FIELD_RAW),
	FIELD(plan, label, "label", 0),
	FIELD(plan, base, "base", 0),
	FIELD(plan, changed_lines, "changed_lines", 0),
	FIELD(plan, dm, "dm", 0),
	FIELD(plan, dm_digest, "recipe", 0),
	FIELD(plan, mounts, "mounts", 0),
	FIELD(plan, timeout, "timeout", FIELD_REQUIRED),
	FIELD(plan, test_timeout, "test_timeout", FIELD_REQUIRED),
	FIELD(plan, emulated_timeout, "emulated_timeout", 0),
	FIELD(plan, emulated_test_timeout, "emulated_test_timeout", 0),
	FIELD(plan, repeat, "repeat", 0),
	FIELD(plan, network, "network", FIELD_REQUIRED),
	FIELD(plan, clean, "clean", 0),
	FIELD(plan, untrusted, "untrusted", 0),
	FIELD(plan, fail_fast, "fail_fast", 0),
	{},
};

/* A subset of a plan has its settings, but none of these. */
static const struct field whole_fields[] = {
	FIELD(plan, bootable, "bootable", 0),
	FIELD(plan, unasked, "unasked", 0),
	FIELD(plan, mailed, "mailed", 0),
	FIELD(plan, problem, "problem", 0),
	FIELD(plan, shard, "shard", 0),
	FIELD(plan, whole, "whole", 0),
	{},
};

char *source__headless(const struct source *source)
{
	return g_strndup(source->snapshot, strcspn(source->snapshot, "-"));
}

char *source__title(const struct source *source)
{
	if (!source->head || !g_strcmp0(source->name, source->location))
		return g_strdup(source->name);
	return g_strdup_printf("%s (%.12s%s)", source->name, source->head,
			       g_str_has_suffix(source->head, "-dirty") ? "-dirty" : "");
}

void source__copy(struct source *copy, const struct source *source)
{
	*copy = (struct source){
		.location = g_strdup(source->location),
		.name = g_strdup(source->name),
		.sha256 = g_strdup(source->sha256),
		.snapshot = g_strdup(source->snapshot),
		.head = g_strdup(source->head),
		.version = g_strdup(source->version),
	};
}

void source__clear(struct source *source)
{
	fields__clear(source_fields, source);
}

static void step__free(void *step)
{
	g_ptr_array_unref(((struct step *)step)->test_steps);
	g_free(step);
}

struct plan *plan__new(void)
{
	struct plan *plan = g_new0(struct plan, 1);

	plan->images = g_ptr_array_new_with_free_func(image__free);
	plan->cells = g_ptr_array_new_with_free_func(cell__free);
	plan->steps = g_ptr_array_new_with_free_func(step__free);
	return plan;
}

void plan__free(struct plan *plan)
{
	if (!plan)
		return;
	source__clear(&plan->source);
	fields__clear(settings, plan);
	fields__clear(whole_fields, plan);
	g_ptr_array_unref(plan->steps);
	g_ptr_array_unref(plan->cells);
	g_ptr_array_unref(plan->images);
	g_free(plan);
}

static const struct step *add_step(struct plan *plan, enum step_kind kind, const struct cell *cell,
				   const struct step *after)
{
	struct step *step = g_new(struct step, 1);

	*step = (struct step){
		.index = plan->steps->len,
		.kind = kind,
		.cell = cell,
		.after = after,
		.follows = cell->only_skipped && cell->build_cell ? cell->build_cell->test : NULL,
		.place = PLACE_CONTAINER,
		.test_steps = g_ptr_array_new(),
	};
	if (cell->kernel)
		step->place = cell->on_host ? PLACE_HOST : PLACE_GUEST;
	if (after)
		g_ptr_array_add(after->test_steps, step);
	g_ptr_array_add(plan->steps, step);
	return step;
}

/* Stored records name their steps by index, so this order is part of the stored format. */
void plan__add_cell(struct plan *plan, struct cell *cell)
{
	cell->build =
		cell->build_cell ? cell->build_cell->build : add_step(plan, STEP_BUILD, cell, NULL);
	if (cell->tests != TESTS_NONE)
		cell->test = add_step(plan, STEP_TEST, cell, cell->build);
	g_ptr_array_add(plan->cells, cell);
}

void plan__insert_cell(struct plan *plan, struct cell *cell)
{
	g_autoptr(GPtrArray) cells = g_ptr_array_new();
	unsigned int at = plan->cells->len;

	while (at && ((struct cell *)plan->cells->pdata[at - 1])->image != cell->image)
		at--;
	g_ptr_array_insert(plan->cells, at ? (int)at : -1, cell);
	while (plan->cells->len)
		g_ptr_array_add(cells, g_ptr_array_steal_index(plan->cells, 0));
	g_ptr_array_set_size(plan->steps, 0);
	for_each(struct cell, each, cells)
		plan__add_cell(plan, each);
}

const struct cell *plan__cell(const struct plan *plan, const char *name)
{
	for_each(const struct cell, cell, plan->cells) {
		if (!g_ascii_strcasecmp(cell->name, name))
			return cell;
	}
	return NULL;
}

bool plan__uses_host(const struct plan *plan)
{
	for_each(const struct cell, cell, plan->cells) {
		if (cell->on_host && !cell->skip)
			return true;
	}
	return false;
}

char *plan__cell_names(const struct plan *plan)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);

	for_each(const struct cell, cell, plan->cells)
		strings__add(names, cell->name);
	return strings__join(names, ", ");
}

char *plan__command(const struct plan *plan)
{
	g_autofree char *quoted = g_shell_quote(plan->project ?: "");

	return plan->project ? g_strdup_printf("BUILD_CMD=%s dm", quoted) : g_strdup("dm");
}

char *plan__dm_command(const struct plan *plan, const char *const *arguments)
{
	g_autofree char *words = text__command(arguments);

	return g_strconcat("dm ", words, plan->folders, NULL);
}

unsigned int plan__step_seconds(const struct plan *plan, enum step_kind kind, unsigned int seconds)
{
	return MIN((guint64)seconds * (kind == STEP_TEST ? MAX(plan->repeat, 1) : 1), G_MAXINT);
}

const char *step_kind__name(enum step_kind kind)
{
	return kind == STEP_BUILD ? "build" : "test";
}

/* This takes @images and @cells. */
static json_t *pack(const struct plan *plan, json_t *images, json_t *cells)
{
	json_t *json = fields__to_json(settings, plan);

	json_object_set_new(json, "source", fields__to_json(source_fields, &plan->source));
	json_object_set_new(json, "images", images);
	json_object_set_new(json, "cells", cells);
	return json;
}

json_t *plan__to_json(const struct plan *plan)
{
	json_t *images = json_array();
	json_t *cells = json_array();
	json_t *json;

	for_each(const struct image, image, plan->images)
		json_array_append_new(images, image__to_json(image));
	for_each(const struct cell, cell, plan->cells)
		json_array_append_new(cells, cell__to_json(cell));
	json = pack(plan, images, cells);
	json_object_update_new(json, fields__to_json(whole_fields, plan));
	return json;
}

struct plan *plan__subset(const struct plan *plan, const char *const *names, bool with_tests)
{
	g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
	json_t *images = json_array();
	json_t *cells = json_array();
	g_autoptr(json_t) json = pack(plan, images, cells);
	const struct image *last = NULL;

	for_each(const struct cell, cell, plan->cells) {
		if (!g_strv_contains(names, cell->name))
			continue;
		g_hash_table_add(kept, (void *)cell->build);
		if (with_tests && cell->test) {
			g_hash_table_add(kept, (void *)cell->test);
			g_hash_table_add(kept, (void *)(cell->test->follows ?: cell->test));
		}
	}
	for_each(const struct cell, cell, plan->cells) {
		bool tested = g_hash_table_contains(kept, cell->test);
		json_t *copy;

		if (!tested && (cell->build_cell || !g_hash_table_contains(kept, cell->build)))
			continue;
		if (cell->image != last)
			json_array_append_new(images, image__to_json(cell->image));
		last = cell->image;
		copy = cell__to_json(cell);
		if (!tested)
			json_object_set_new(copy, "tests", json_string("none"));
		json_array_append_new(cells, copy);
	}
	return plan__from_json(json);
}

struct plan *plan__from_json(json_t *json)
{
	g_autoptr(plan_t) plan = plan__new();
	json_t *images = json_object_get(json, "images"), *cells = json_object_get(json, "cells");

	if (!images || !cells || !fields__read(settings, plan, json) ||
	    !fields__read(whole_fields, plan, json) || (plan->shard && !plan->whole) ||
	    !fields__read(source_fields, &plan->source, json_object_get(json, "source")))
		return NULL;
	if (!plan->source.location)
		plan->source.location = g_strdup(plan->source.name);
	for_each_json(item, images) {
		struct image *image = image__from_json(item);

		if (!image)
			return NULL;
		g_ptr_array_add(plan->images, image);
	}
	for_each_json(item, cells) {
		struct cell *cell = cell__from_json(item, plan->images, plan->cells);

		if (!cell)
			return NULL;
		plan__add_cell(plan, cell);
	}
	return g_steal_pointer(&plan);
}
