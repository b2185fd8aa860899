#include "history/find.h"

static bool has_label(const struct summary *run, const char *label)
{
	return !g_ascii_strcasecmp(run->label, label);
}

static bool has_cell(const struct summary *run, const char *cell)
{
	for_each_string(name, run->cell_names) {
		if (!g_ascii_strcasecmp(name, cell))
			return true;
	}
	return false;
}

/* The folder of the latest run in @results that @has @name, or NULL. */
static char *find_latest(const char *results, bool (*has)(const struct summary *, const char *),
			 const char *name)
{
	g_auto(GStrv) ids = runs__list(results);

	for_each_string(id, ids) {
		g_autofree char *dir = g_build_filename(results, id, NULL);
		g_autoptr(GError) problem = NULL;
		g_autoptr(summary_t) run = summary__open_head(dir, &problem);

		if (!run)
			say("%s; that run is passed over", problem->message);
		else if (has(run, name))
			return g_steal_pointer(&dir);
	}
	return NULL;
}

static char *find_label(const char *results, const char *label)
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
		g_autoptr(summary_t) summary =
			run__is_id(ids[i]) ? summary__open_head(other, NULL) : NULL;

		if (summary && has_label(summary, run->plan->label ?: ""))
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
	return bad_input_ptr(error, "there is no run with the label \"%s\" in %s", line, results);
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
	return bad_input_ptr(error, "there is no run in %s", results);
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
	dir = find_run(results, name) ?: find_label(results, name);
	if (dir)
		return run__read(dir, error);
	return bad_input_ptr(error,
			     "there is no run %s in %s, by id or label; \"dm runs\" lists them",
			     name, results);
}
