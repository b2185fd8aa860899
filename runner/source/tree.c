#include "source/tree.h"

#include "cache/snapshot.h"
#include "source/git.h"

#define TRIES 3

struct copy {
	const struct tree *tree;
	const struct selection *selection;
	const char *dest; /* NULL if the files are only to be looked at */
	struct digest *stamps; /* of each file, from before it was copied */
	bool lost_file; /* one was listed, and then was not there */
};

static bool copy_file(struct copy *copy, const char *from, const char *to, GError **error)
{
	g_autoptr(GFile) original = g_file_new_for_path(from);
	g_autoptr(GFile) new = g_file_new_for_path(to);
	g_autoptr(GError) problem = NULL;

	if (g_file_copy(original, new, G_FILE_COPY_NOFOLLOW_SYMLINKS, NULL, NULL, NULL, &problem))
		return true;
	if (g_error_matches(problem, G_IO_ERROR, G_IO_ERROR_NOT_FOUND) && access(from, F_OK))
		return copy->lost_file = true;
	if (g_error_matches(problem, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED))
		return bad_input(error, "%s", problem->message);
	return bad_machine(error, "%s", problem->message);
}

/* Use ctime, which unlike mtime cannot be set back. */
static void add_stamp(struct digest *stamps, const char *name, const struct stat *st)
{
	const gint64 stamp[] = { (gint64)st->st_ino, st->st_size, st->st_ctim.tv_sec,
				 st->st_ctim.tv_nsec };

	digest__text(stamps, name);
	if (!S_ISDIR(st->st_mode))
		digest__bytes(stamps, stamp, sizeof(stamp));
}

static bool copy_path(struct copy *copy, const char *name, GError **error);

static bool copy_children(struct copy *copy, const char *name, GError **error)
{
	g_autofree char *dir = g_build_filename(copy->tree->top, name, NULL);
	g_auto(GStrv) children = file__list(dir);

	if (access(dir, R_OK | X_OK))
		return errno == ENOENT ? copy->lost_file = true :
					 bad_input(error, "%s: %s", dir, g_strerror(errno));
	for_each_string(child, children) {
		g_autofree char *path = g_build_filename(name, child, NULL);

		if (strcmp(child, ".git") != 0 && !copy_path(copy, path, error))
			return false;
	}
	return true;
}

static bool copy_path(struct copy *copy, const char *name, GError **error)
{
	g_autofree char *from = g_build_filename(copy->tree->top, name, NULL);
	g_autofree char *to = g_build_filename(copy->dest ?: "", name, NULL);
	g_autofree char *parent = g_path_get_dirname(to);
	bool kept = selection__keeps(copy->selection, name);
	bool wanted = kept && copy->dest;
	struct stat st;

	if ((!kept && !selection__reaches_into(copy->selection, name)) ||
	    (copy->tree->leave_out && g_hash_table_contains(copy->tree->leave_out, from)))
		return true;
	if (interrupted(error))
		return false;
	if (lstat(from, &st))
		return errno == ENOENT ? copy->lost_file = true : file__error(from, error);
	add_stamp(copy->stamps, name, &st);
	if (S_ISDIR(st.st_mode) && !(kept && copy->tree->disposable))
		return (!wanted || file__make_dir(to, error)) && copy_children(copy, name, error);
	if (!wanted || !(S_ISREG(st.st_mode) || S_ISLNK(st.st_mode) || S_ISDIR(st.st_mode)))
		return true;
	if (!file__make_dir(parent, error))
		return false;
	if (copy->tree->disposable)
		return !rename(from, to) || file__error(to, error);
	return copy_file(copy, from, to, error);
}

static bool add_line(const char *dir, const char *name, const char *line, GError **error)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	g_autofree char *text = g_strconcat(line, "\n", NULL);

	unlink(path); /* it may be a link */
	return g_file_set_contents(path, text, -1, error);
}

static bool publish(struct source *source, const struct copy *copy, const char *head,
		    const struct project *project, const char *cache, GError **error)
{
	const struct selection *selection = copy->selection;

	if (!g_file_test(copy->dest, G_FILE_TEST_IS_DIR))
		return bad_input(error, "there is nothing in it to build");
	if ((head && project->landmark && !add_line(copy->dest, HEAD_FILE, head, error)) ||
	    (selection->stamp &&
	     !add_line(copy->dest, selection->stamp_file, selection->stamp, error)) ||
	    !snapshot__add(source, copy->dest, cache, error))
		return false;
	if (head)
		text__set(&source->head, g_strdup(head));
	source->version = g_strdup(selection->version);
	return true;
}

/* If no file has changed since it was copied, the copy is of the tree as it was at one moment. */
static bool has_changed(const struct copy *copy)
{
	g_autoptr(digest_t) stamps = digest__new();
	struct copy look = { .tree = copy->tree, .selection = copy->selection, .stamps = stamps };
	g_autofree char *before = digest__finish(copy->stamps);
	g_autofree char *now = NULL;

	if (!copy->lost_file && copy_children(&look, "", NULL))
		now = digest__finish(stamps);
	return copy->lost_file || look.lost_file || (now && strcmp(now, before) != 0);
}

/* False with no error if the tree was changed meanwhile. */
static bool try_snapshot(struct source *source, const struct tree *tree,
			 const struct project *project, const char *cache, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(cache, error);
	g_autofree char *dest = scratch ? g_build_filename(scratch, "source", NULL) : NULL;
	g_autoptr(digest_t) stamps = digest__new();
	g_auto(selection_t) selection = { 0 };
	struct copy copy = {
		.tree = tree, .selection = &selection, .dest = dest, .stamps = stamps
	};
	g_autofree char *head = NULL;

	if (!scratch || !project->select(tree->top, &selection, error) ||
	    !copy_children(&copy, "", error))
		return false;
	head = tree->disposable ? g_strdup(tree->head) : git__head(tree->top);
	return (tree->disposable || !has_changed(&copy)) &&
	       publish(source, &copy, head, project, cache, error);
}

bool tree__snapshot(struct source *source, const struct tree *tree, const struct project *project,
		    const char *cache, GError **error)
{
	g_autoptr(GError) problem = NULL;

	for (int try = 0; try < TRIES; try++) {
		g_usleep((gulong)try * G_USEC_PER_SEC);
		if (try_snapshot(source, tree, project, cache, &problem))
			return true;
		if (problem) {
			g_propagate_error(error, g_steal_pointer(&problem));
			return false;
		}
	}
	return bad_input(error, "its files kept changing while they were copied");
}
