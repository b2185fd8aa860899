#include "model/plan.h"

#include "util/strings.h"
#include "util/text.h"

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
	g_free(source->location);
	g_free(source->name);
	g_free(source->sha256);
	g_free(source->snapshot);
	g_free(source->head);
	g_free(source->version);
}

static json_t *source__to_json(const struct source *source)
{
	/* A dry run may have none. */
	return json_pack("{ss* ss ss ss ss? ss?}", "location", source->location, "name",
			 source->name ?: "", "sha256", source->sha256 ?: "", "snapshot",
			 source->snapshot ?: "", "head", source->head, "version", source->version);
}

static bool source__from_json(struct source *source, const json_t *json)
{
	source->name = json__line(json, "name");
	source->location = json__line(json, "location") ?: g_strdup(source->name);
	source->sha256 = json__line(json, "sha256");
	source->snapshot = json__line(json, "snapshot");
	source->head = json__line(json, "head");
	source->version = json__line(json, "version");
	return source->name && source->sha256 && source->snapshot;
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
	g_free(plan->project);
	g_free(plan->rerun);
	g_free(plan->test_options);
	g_free(plan->matrix_option);
	g_free(plan->folders);
	g_free(plan->label);
	g_free(plan->base);
	json_decref(plan->changed_lines);
	json_decref(plan->unasked);
	g_free(plan->bootable);
	g_free(plan->problem);
	g_free(plan->dm);
	g_free(plan->dm_digest);
	g_free(plan->mounts);
	g_free(plan->shard);
	json_decref(plan->whole);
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
		.follows = cell->only_skipped ? cell->build_cell->test : NULL,
		.place = cell->on_host ? PLACE_HOST :
			 cell->kernel  ? PLACE_GUEST :
					 PLACE_CONTAINER,
		.test_steps = g_ptr_array_new(),
	};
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
	return json_pack(
		"{so ss* ss ss* ss* sO* ss* ss* ss* si si si si sb sb sb sb si ss* ss* ss* so so}",
		"source", source__to_json(&plan->source), "build_cmd", plan->project, "rerun",
		plan->rerun ?: "", "label", plan->label, "base", plan->base, "changed_lines",
		plan->changed_lines, "dm", plan->dm, "recipe", plan->dm_digest, "mounts",
		plan->mounts, "timeout", plan->timeout, "test_timeout", plan->test_timeout,
		"emulated_timeout", plan->emulated_timeout, "emulated_test_timeout",
		plan->emulated_test_timeout, "network", plan->network, "clean", plan->clean,
		"untrusted", plan->untrusted, "fail_fast", plan->fail_fast, "repeat", plan->repeat,
		"test_options", plan->test_options, "matrix_option", plan->matrix_option, "folders",
		plan->folders, "images", images, "cells", cells);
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
	json_object_set_new(json, "bootable", json_string(plan->bootable));
	json_object_set(json, "unasked", plan->unasked);
	if (plan->mailed)
		json_object_set_new(json, "mailed", json_true());
	if (plan->problem)
		json_object_set_new(json, "problem", json_string(plan->problem));
	if (plan->shard)
		json_object_update_new(
			json, json_pack("{ss sO}", "shard", plan->shard, "whole", plan->whole));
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
	json_t *source, *images, *cells, *item;
	const char *rerun;
	int network;
	size_t i;

	if (json_unpack(json, "{so ss si si s?i s?i sb so so}", "source", &source, "rerun", &rerun,
			"timeout", &plan->timeout, "test_timeout", &plan->test_timeout,
			"emulated_timeout", &plan->emulated_timeout, "emulated_test_timeout",
			&plan->emulated_test_timeout, "network", &network, "images", &images,
			"cells", &cells) ||
	    !source__from_json(&plan->source, source))
		return NULL;
	plan->project = g_strdup(json__string(json, "build_cmd"));
	plan->rerun = g_strdup(rerun);
	plan->test_options = g_strdup(json__string(json, "test_options"));
	plan->matrix_option = g_strdup(json__string(json, "matrix_option"));
	plan->folders = g_strdup(json__string(json, "folders"));
	plan->repeat = json_integer_value(json_object_get(json, "repeat"));
	plan->label = json__line(json, "label");
	plan->base = json__line(json, "base");
	plan->changed_lines = json_incref(json_object_get(json, "changed_lines"));
	plan->unasked = json_incref(json_object_get(json, "unasked"));
	plan->bootable = json__line(json, "bootable");
	plan->problem = json__line(json, "problem");
	plan->dm = json__line(json, "dm");
	plan->dm_digest = json__line(json, "recipe");
	plan->mounts = json__line(json, "mounts");
	plan->whole = json_incref(json_object_get(json, "whole"));
	plan->shard = plan->whole ? json__line(json, "shard") : NULL;
	plan->network = network;
	plan->mailed = json_is_true(json_object_get(json, "mailed"));
	plan->clean = json_is_true(json_object_get(json, "clean"));
	plan->untrusted = json_is_true(json_object_get(json, "untrusted"));
	plan->fail_fast = json_is_true(json_object_get(json, "fail_fast"));
	json_array_foreach(images, i, item) {
		struct image *image = image__from_json(item);

		if (!image)
			return NULL;
		g_ptr_array_add(plan->images, image);
	}
	json_array_foreach(cells, i, item) {
		struct cell *cell = cell__from_json(item, plan->images, plan->cells);

		if (!cell)
			return NULL;
		plan__add_cell(plan, cell);
	}
	return g_steal_pointer(&plan);
}
