#include "store/outline.h"

#include <sys/stat.h>

#include "util/strings.h"
#include "util/text.h"

#define OUTLINE_FILE "outline.json"

static json_int_t plan_size(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, PLAN_FILE, NULL);
	struct stat st;

	return stat(path, &st) ? -1 : st.st_size;
}

/* The cells are one string, with a newline on each side of a name, since that is quick to parse. */
static json_t *save(const char *dir, const struct plan *plan, bool finished)
{
	g_autofree char *path = g_build_filename(dir, OUTLINE_FILE, NULL);
	g_autoptr(GString) cells = g_string_new("\n");
	enum test_level tests = TESTS_NONE;
	bool build_tests = false;
	json_t *json;

	for_each(const struct cell, cell, plan->cells) {
		g_string_append_printf(cells, "%s\n", cell->name);
		build_tests |= cell->is_build_test;
		tests = MAX(tests, cell->tests);
	}
	json = json_pack("{sI ss ss ss ss ss sb sb sb ss}", "plan_bytes", plan_size(dir), "label",
			 plan->label ?: "", "source", plan->source.location ?: plan->source.name,
			 "sha256", plan->source.sha256, "head", plan->source.head ?: "", "shard",
			 plan->shard ?: "", "build_cmd", plan->project != NULL, "plain",
			 !plan->base && !plan->problem, "finished", finished, "cells", cells->str);
	json_object_set_new(json, "build_tests", json_boolean(build_tests));
	json_object_set_new(json, "tests", json_integer(tests));
	json__save(json, path, NULL);
	return json;
}

void outline__save_finished(const char *dir, const struct plan *plan)
{
	json_decref(save(dir, plan, true));
}

bool outline__open(struct outline *outline, const char *dir, GError **error)
{
	g_autofree char *path = g_build_filename(dir, OUTLINE_FILE, NULL);
	json_t *json = json__load(path, NULL);

	if (!json_object_get(json, "tests") ||
	    json_integer_value(json_object_get(json, "plan_bytes")) != plan_size(dir)) {
		g_autoptr(plan_t) plan = run__read_plan(dir, error);

		json_decref(json);
		if (!plan)
			return false;
		json = save(dir, plan, false);
	}
	*outline = (struct outline){
		.label = json__string(json, "label") ?: "",
		.source = json__string(json, "source") ?: "",
		.sha256 = json__string(json, "sha256") ?: "",
		.head = json__string(json, "head") ?: "",
		.shard = json__string(json, "shard") ?: "",
		.has_build_cmd = json_is_true(json_object_get(json, "build_cmd")),
		.has_build_tests = json_is_true(json_object_get(json, "build_tests")),
		.tests = (enum test_level)json_integer_value(json_object_get(json, "tests")),
		.is_plain = json_is_true(json_object_get(json, "plain")),
		.finished = json_is_true(json_object_get(json, "finished")),
		.json = json,
	};
	return true;
}

void outline__clear(struct outline *outline)
{
	json_decref(outline->json);
}

static bool has_label(const struct outline *outline, const char *label)
{
	return !g_ascii_strcasecmp(outline->label, label);
}

static bool has_cell(const struct outline *outline, const char *cell)
{
	g_autofree char *line = g_strconcat("\n", cell, "\n", NULL);

	return !strchr(cell, '\n') && strcasestr(json__string(outline->json, "cells") ?: "", line);
}

/* The folder of the latest run in @results that @has @name, or NULL. */
static char *find_latest(const char *results, bool (*has)(const struct outline *, const char *),
			 const char *name)
{
	g_auto(GStrv) ids = runs__list(results);

	for_each_string(id, ids) {
		g_autofree char *dir = g_build_filename(results, id, NULL);
		g_autoptr(GError) problem = NULL;
		g_auto(outline_t) outline = { 0 };

		if (!outline__open(&outline, dir, &problem))
			say("%s; that run is passed over", problem->message);
		else if (has(&outline, name))
			return g_steal_pointer(&dir);
	}
	return NULL;
}

char *runs__find_label(const char *results, const char *label)
{
	g_autofree char *line = text__one_line(label);

	return *line ? find_latest(results, has_label, line) : NULL;
}

char *run__neighbour(const struct run *run, bool later)
{
	g_autofree char *dir = g_canonicalize_filename(run->dir, NULL);
	g_autofree char *results = g_path_get_dirname(dir);
	g_auto(GStrv) ids = runs__list(results);
	int count = (int)g_strv_length(ids), at = 0, step = later ? -1 : 1;

	while (at < count && strcmp(ids[at], strrchr(dir, '/') + 1) != 0)
		at++;
	for (int i = at + step; at < count && i >= 0 && i < count; i += step) {
		g_autofree char *other = g_build_filename(results, ids[i], NULL);
		g_auto(outline_t) outline = { 0 };

		if (run__is_id(ids[i]) && outline__open(&outline, other, NULL) &&
		    has_label(&outline, run->plan->label ?: ""))
			return g_strdup(ids[i]);
	}
	return NULL;
}

struct run *run__open_label(const char *results, const char *label, GError **error)
{
	g_autofree char *line = text__one_line(label);
	g_autofree char *dir = find_latest(results, has_label, line);

	if (dir)
		return run__read(dir, error);
	g_set_error(error, DM_ERROR, DM_ERROR_INPUT, "there is no run with the label \"%s\" in %s",
		    line, results);
	return NULL;
}

struct run *run__latest_with(const char *results, const char *cell)
{
	g_autofree char *dir = find_latest(results, has_cell, cell);

	return dir ? run__read(dir, NULL) : NULL;
}

static struct run *open_latest(const char *results, GError **error)
{
	g_auto(GStrv) ids = runs__list(results);

	for_each_string(id, ids) {
		g_autofree char *dir = g_build_filename(results, id, NULL);
		g_autoptr(GError) problem = NULL;
		struct run *run = run__read(dir, id_at[1] ? &problem : error);

		if (!problem)
			return run;
		say("%s; going by the run before it", problem->message);
	}
	g_set_error(error, DM_ERROR, DM_ERROR_INPUT, "there is no run in %s", results);
	return NULL;
}

/* An id may be that of a run inside a "dm check", such as its base's. */
static char *find_run(const char *results, const char *name)
{
	g_autoptr(GPtrArray) dirs = strings__new(NULL);
	g_auto(GStrv) ids = run__is_id(name) ? runs__list(results) : NULL;

	strings__printf(dirs, "%s/%s", results, name);
	strings__add(dirs, name);
	for_each_string(id, ids)
		strings__printf(dirs, "%s/%s/" RUN_SERIES "/%s", results, id, name);
	for_each_string(dir, strings__strv(dirs)) {
		if (run__is_in(dir))
			return g_strdup(dir);
	}
	return NULL;
}

struct run *run__open(const char *results, const char *name, GError **error)
{
	g_autofree char *dir = NULL;

	if (!name)
		return open_latest(results, error);
	dir = find_run(results, name) ?: runs__find_label(results, name);
	if (dir)
		return run__read(dir, error);
	g_set_error(error, DM_ERROR, DM_ERROR_INPUT,
		    "there is no run %s in %s, by id or label; \"dm runs\" lists them", name,
		    results);
	return NULL;
}
