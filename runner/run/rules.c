#include "run/rules.h"

#include "project/project.h"
#include "source/git.h"
#include "source/source.h"

/* The way from the folder @top to @path, which need not exist; NULL if it is not in there. */
static char *path_below(const char *top, const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *real_folder = realpath(folder, NULL);
	g_autofree char *real_top = realpath(top, NULL);
	g_autoptr(GFile) from = real_top ? g_file_new_for_path(real_top) : NULL;
	g_autoptr(GFile) to =
		real_folder ? g_file_new_build_filename(real_folder, name, NULL) : NULL;

	return from && to ? g_file_get_relative_path(from, to) : NULL;
}

/* If @series changes the file @path, or the one that it links to: its name in git. Else NULL. */
static char *changed_by(const struct series *series, const char *path)
{
	g_autofree char *range = g_strconcat(series->base->hash, "..", series->tip->hash, NULL);
	g_autofree char *real = realpath(path, NULL);

	for_each_string(each, STRV(path, real)) {
		g_autofree char *name = path_below(series->top, each);
		g_autofree char *commit =
			name ? git__ask(series->repository,
					STRV("rev-list", "-1", "--full-history", range, "--", name),
					NULL) :
			       NULL;

		if (name && g_strcmp0(commit, "") != 0)
			return g_steal_pointer(&name);
	}
	return NULL;
}

/* Is the file @path, or the one that it links to, in the folder @top? @top may be NULL. */
static bool is_inside(const char *top, const char *path)
{
	g_autofree char *real = realpath(path, NULL);

	for_each_string(each, top ? STRV(path, real) : NULL) {
		g_autofree char *name = path_below(top, each);

		if (name)
			return true;
	}
	return false;
}

/* Is the working directory in a tree of perf? */
static bool is_in_perf_tree(void)
{
	g_autofree char *dir = realpath(".", NULL);

	for (; dir && strcmp(dir, "/") != 0; text__set(&dir, g_path_get_dirname(dir))) {
		g_autofree char *landmark = g_build_filename(dir, perf_project.landmark, NULL);

		if (g_file_test(landmark, G_FILE_TEST_EXISTS))
			return true;
	}
	return false;
}

/* A tree of perf never counts, since a tarball that is tested may have been made from it. */
bool rules__are_here(const char *source)
{
	return g_file_test(MATRIX_FILE, G_FILE_TEST_EXISTS) && !is_in_perf_tree() &&
	       !is_inside(source, MATRIX_FILE);
}

/* The matrix for a run of the folder @source, which may be NULL, if -m names none. */
static char *default_matrix(const char *source)
{
	g_autofree char *users = g_build_filename(g_get_user_config_dir(), "dm", MATRIX_FILE, NULL);

	if (rules__are_here(source))
		return g_strdup("./" MATRIX_FILE);
	for_each_string(path, STRV("./" MATRIX_FILE, users)) {
		if (!g_file_test(path, G_FILE_TEST_EXISTS))
			continue;
		if (path == users && !is_inside(source, users))
			return g_steal_pointer(&users);
		say("%s is part of a source, so it counts only if -m names it", path);
	}
	return self__shipped(MATRIX_FILE);
}

static struct matrix *load_text(const char *text, const char *cache, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(cache, error);
	g_autofree char *path = scratch ? g_build_filename(scratch, MATRIX_FILE, NULL) : NULL;

	return path && g_file_set_contents(path, text, -1, error) ? load_matrix(path, error) : NULL;
}

/* The matrix at @path, or the base's version of it if @series changes it. */
static struct matrix *load_for_series(const char *path, const struct series *series,
				      const char *cache, GError **error)
{
	g_autofree char *name = changed_by(series, path);
	g_autofree char *object = name ? g_strconcat(series->base->hash, ":", name, NULL) : NULL;
	g_autofree char *text =
		name ? git__ask(series->repository, STRV("cat-file", "blob", object), NULL) : NULL;

	if (!name)
		return load_matrix(path, error);
	if (text) {
		say("the series changes %s, so the base's is used", path);
		return load_text(text, cache, error);
	}
	return bad_input_ptr(
		error, "%s comes from the series, and its base has none; name a matrix of your own",
		path);
}

struct matrix *rules__load(const struct run_options *options, const struct series *series,
			   struct invocation *call, GError **error)
{
	const char *location = series ? series->top : run_options__source(options);
	g_autofree char *source =
		location ? source__folder(location, project_for(command_project__is_chosen())) :
			   NULL;
	g_autofree char *path =
		options->matrix ? g_strdup(options->matrix) : default_matrix(source);

	if (!call)
		return load_matrix(path, error);
	invocation__place_results(call, rules__are_here(source));
	return series ? load_for_series(path, series, call->cache, error) :
			load_matrix(path, error);
}

const struct project *project_for(bool is_command)
{
	return is_command ? &command_project : &perf_project;
}

struct matrix *load_matrix(const char *path, GError **error)
{
	g_autofree char *usual = path ? NULL : default_matrix(NULL);

	return matrix__load(path ?: usual, perf_project.known, error);
}
