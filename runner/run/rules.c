#include "run/rules.h"

#include <stdlib.h>

#include "project/project.h"
#include "source/git.h"
#include "source/source.h"
#include "util/file.h"
#include "util/self.h"
#include "util/text.h"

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

/*
 * All of an untrusted folder is code under test. For a revision, only the files that git tracks
 * are.
 */
static bool is_in_source(const struct run_options *options, const char *path)
{
	const char *location = run_options__source(options);
	g_autofree char *dir =
		location ? source__folder(location, project_for(command_project__is_chosen())) :
			   NULL;
	g_autofree char *name = dir ? path_below(dir, path) : NULL;

	return name && (!options->rev || git__tracks(".", path));
}

static bool is_under_test(const struct run_options *options, const struct series *series,
			  const char *path)
{
	g_autofree char *name = series ? changed_by(series, path) : NULL;

	return series ? name != NULL : options->untrusted && is_in_source(options, path);
}

static struct matrix *load_text(const char *text, const char *cache, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(cache, error);
	g_autofree char *path = scratch ? g_build_filename(scratch, MATRIX_FILE, NULL) : NULL;

	return path && g_file_set_contents(path, text, -1, error) ? load_matrix(path, error) : NULL;
}

/* The path of the user's matrix, or else of the shipped one. */
static char *usual_matrix(void)
{
	g_autofree char *users = g_build_filename(g_get_user_config_dir(), "dm", MATRIX_FILE, NULL);

	if (g_file_test(users, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&users);
	return self__shipped(MATRIX_FILE);
}

static struct matrix *load_instead(const char *path, bool named, const struct series *series,
				   const char *cache, GError **error)
{
	g_autofree char *name = series ? changed_by(series, path) : NULL;
	g_autofree char *object = name ? g_strconcat(series->base->hash, ":", name, NULL) : NULL;
	g_autofree char *text =
		name ? git__ask(series->top, STRV("cat-file", "blob", object), NULL) : NULL;
	g_autofree char *usual = usual_matrix();

	if (text) {
		say("the series changes %s, so the base's is used", path);
		return load_text(text, cache, error);
	}
	if (named) {
		g_set_error(
			error, DM_ERROR, DM_ERROR_INPUT,
			"%s comes from the series, and its base has none; name a matrix of your own",
			path);
		return NULL;
	}
	say("%s is part of what is tested, so %s is used", path, usual);
	return load_matrix(usual, error);
}

struct matrix *rules__load(const struct run_options *options, const struct series *series,
			   struct invocation *call, GError **error)
{
	bool here = g_file_test(MATRIX_FILE, G_FILE_TEST_EXISTS);
	bool tested = (here || series) && is_under_test(options, series, MATRIX_FILE);

	invocation__place_results(
		call, here && !tested && !(series && is_under_test(options, series, RESULTS_HERE)));
	if (options->matrix && series && is_under_test(options, series, options->matrix))
		return load_instead(options->matrix, true, series, call->cache, error);
	if (!options->matrix && tested)
		return load_instead("./" MATRIX_FILE, false, series, call->cache, error);
	return load_matrix(options->matrix, error);
}

const struct project *project_for(bool is_command)
{
	return is_command ? &command_project : &perf_project;
}

struct matrix *load_matrix(const char *path, GError **error)
{
	g_autofree char *usual = usual_matrix();

	if (!path)
		path = g_file_test(MATRIX_FILE, G_FILE_TEST_EXISTS) ? "./" MATRIX_FILE : usual;
	return matrix__load(path, perf_project.known, error);
}
