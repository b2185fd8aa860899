#include "source/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/cache.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/listing.h"
#include "util/text.h"

struct copy {
	const struct tree *tree;
	const struct selection *selection;
	const char *dest;
};

static bool copy_file(const char *from, const char *to, GError **error)
{
	g_autoptr(GFile) original = g_file_new_for_path(from);
	g_autoptr(GFile) copy = g_file_new_for_path(to);
	g_autoptr(GError) problem = NULL;

	if (g_file_copy(original, copy, G_FILE_COPY_NOFOLLOW_SYMLINKS, NULL, NULL, NULL, &problem))
		return true;
	if (g_error_matches(problem, G_IO_ERROR, G_IO_ERROR_PERMISSION_DENIED))
		return bad_input(error, "%s", problem->message);
	return bad_machine(error, "%s", problem->message);
}

static bool copy_path(const struct copy *copy, const char *name, GError **error);

static bool copy_children(const struct copy *copy, const char *name, GError **error)
{
	g_autofree char *dir = g_build_filename(copy->tree->top, name, NULL);
	g_auto(GStrv) children = file__list(dir);

	if (access(dir, R_OK | X_OK))
		return bad_input(error, "%s: %s", dir, g_strerror(errno));
	for_each_string(child, children) {
		g_autofree char *path = g_build_filename(name, child, NULL);

		if (strcmp(child, ".git") != 0 && !copy_path(copy, path, error))
			return false;
	}
	return true;
}

static bool copy_path(const struct copy *copy, const char *name, GError **error)
{
	g_autofree char *from = g_build_filename(copy->tree->top, name, NULL);
	g_autofree char *to = g_build_filename(copy->dest, name, NULL);
	g_autofree char *parent = g_path_get_dirname(to);
	bool kept = selection__keeps(copy->selection, name);
	struct stat st;

	if ((!kept && !selection__reaches_into(copy->selection, name)) ||
	    (copy->tree->leave_out && g_hash_table_contains(copy->tree->leave_out, from)))
		return true;
	if (interrupted(error))
		return false;
	if (lstat(from, &st))
		return file__error(from, error);
	if (S_ISDIR(st.st_mode) && !(kept && copy->tree->disposable))
		return (!kept || file__make_dir(to, error)) && copy_children(copy, name, error);
	if (!kept || !(S_ISREG(st.st_mode) || S_ISLNK(st.st_mode) || S_ISDIR(st.st_mode)))
		return true;
	if (!file__make_dir(parent, error))
		return false;
	if (copy->tree->disposable)
		return !rename(from, to) || file__error(to, error);
	return copy_file(from, to, error);
}

/*
 * Add @name and all below it to @sum: paths, contents, link targets and the executable bit. What
 * is not hashed must not reach a build, so modes and time stamps are made uniform. @shape gets the
 * paths alone, but those of HEAD and of empty folders too. If @now is 0, they are only read.
 */
static bool seal(GChecksum *sum, GChecksum *shape, const char *top, const char *name, time_t now,
		 GError **error)
{
	const struct timespec times[2] = { { now, 0 }, { now, 0 } };
	g_autofree char *path = g_build_filename(top, name, NULL);
	g_autofree char *target = NULL;
	g_auto(GStrv) children = NULL;
	struct stat st;
	bool executable;

	if (g_str_has_suffix(path, "/.git")) { /* in a folder that was moved whole */
		file__remove_tree(path);
		return true;
	}
	if (lstat(path, &st))
		return file__error(path, error);
	target = S_ISLNK(st.st_mode) ? g_file_read_link(path, NULL) : NULL;
	executable = S_ISDIR(st.st_mode) || (st.st_mode & S_IXUSR);
	if (now && !target &&
	    (chmod(path, executable ? 0755 : 0644) || utimensat(AT_FDCWD, path, times, 0)))
		return file__error(path, error);
	digest__text(shape, name);
	if (!strcmp(name, HEAD_FILE) && S_ISREG(st.st_mode))
		return true;
	if (!S_ISDIR(st.st_mode)) {
		digest__text(sum, name);
		digest__text(sum, target ? "link" : executable ? "program" : "file");
		digest__text(sum, target ?: "");
		return target || digest__contents(sum, path, error);
	}
	children = file__list(path);
	for_each_string(child, children) {
		g_autofree char *child_name = g_build_filename(name, child, NULL);

		if (!seal(sum, shape, top, child_name, now, error))
			return false;
	}
	return true;
}

static bool add_line(const char *dir, const char *name, const char *line, GError **error)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	g_autofree char *text = g_strconcat(line, "\n", NULL);

	unlink(path); /* it may be a link */
	return g_file_set_contents(path, text, -1, error);
}

/* A build may show its HEAD, so the same files with another HEAD are another snapshot. */
static void name_snapshot(struct source *source, const char *dir, GChecksum *sum, GChecksum *shape)
{
	g_autofree char *head = file__read_beneath(dir, HEAD_FILE);
	g_autofree char *head_sum =
		g_compute_checksum_for_string(G_CHECKSUM_SHA256, head ?: "", -1);

	source->sha256 = g_strdup(g_checksum_get_string(sum));
	digest__text(shape, source->sha256);
	source->snapshot = g_strdup_printf("%s-%.16s", g_checksum_get_string(shape), head_sum);
	source->head = head ? text__one_line(head) : NULL;
}

static bool is_named(const char *dir, const char *snapshot, time_t now)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autoptr(GChecksum) shape = g_checksum_new(G_CHECKSUM_SHA256);
	g_auto(source_t) source = { 0 };

	if (!seal(sum, shape, dir, "", now, NULL))
		return false;
	name_snapshot(&source, dir, sum, shape);
	return !strcmp(source.snapshot, snapshot);
}

bool snapshot__is_whole(const char *cache, const char *snapshot)
{
	g_autofree char *dir = cache__source_dir(cache, snapshot);

	return is_named(dir, snapshot, 0);
}

/* One that is there already is kept, for other dms may be building it; but not if it is damaged. */
static bool publish(const char *dir, const char *cache, const char *snapshot, GError **error)
{
	g_autofree char *final = cache__source_dir(cache, snapshot);

	if (g_file_test(final, G_FILE_TEST_EXISTS) && !listing__same_contents(dir, final)) {
		say("the cache's copy of the source was damaged, and is replaced");
		file__remove_tree(final);
	}
	return cache__publish(dir, final, error);
}

bool snapshot__adopt(const char *dir, const char *cache, const char *snapshot, GError **error)
{
	return (is_named(dir, snapshot, time(NULL)) ||
		bad_machine(error, "the source was damaged on its way")) &&
	       publish(dir, cache, snapshot, error);
}

bool snapshot__take(struct source *source, const struct tree *tree, const struct project *project,
		    const char *cache, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(cache, error);
	g_autofree char *dest = scratch ? g_build_filename(scratch, "source", NULL) : NULL;
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autoptr(GChecksum) shape = g_checksum_new(G_CHECKSUM_SHA256);
	g_auto(selection_t) selection = { 0 };
	struct copy copy = { .tree = tree, .selection = &selection, .dest = dest };

	if (!scratch || !project->select(tree->top, &selection, error) ||
	    !copy_children(&copy, "", error))
		return false;
	if (!g_file_test(dest, G_FILE_TEST_IS_DIR))
		return bad_input(error, "there is nothing in it to build");
	if ((tree->head && project->landmark && !add_line(dest, HEAD_FILE, tree->head, error)) ||
	    (selection.stamp && !add_line(dest, selection.stamp_file, selection.stamp, error)) ||
	    !seal(sum, shape, dest, "", time(NULL), error))
		return false;
	name_snapshot(source, dest, sum, shape);
	if (tree->head)
		text__set(&source->head, g_strdup(tree->head));
	source->version = g_strdup(selection.version);
	return publish(dest, cache, source->snapshot, error);
}
