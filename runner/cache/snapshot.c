#include "cache/snapshot.h"

#include "cache/cache.h"

/*
 * Add @name and all below it to @sum: paths, contents, link targets and the executable bit. What
 * is not hashed must not reach a build, so modes and time stamps are made uniform. @shape gets the
 * paths alone, but those of HEAD and of empty folders too. If @now is 0, they are only read.
 */
static bool hash_and_normalize(struct digest *sum, struct digest *shape, const char *top,
			       const char *name, time_t now, GError **error)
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
		if (target)
			digest__text(sum, "link");
		else
			digest__text(sum, executable ? "program" : "file");
		digest__text(sum, target ?: "");
		return target || digest__contents(sum, path, error);
	}
	children = file__list(path);
	for_each_string(child, children) {
		g_autofree char *child_name = g_build_filename(name, child, NULL);

		if (!hash_and_normalize(sum, shape, top, child_name, now, error))
			return false;
	}
	return true;
}

/* A build may embed HEAD, so the same files with another HEAD are another snapshot. */
static void name_snapshot(struct source *source, const char *dir, struct digest *sum,
			  struct digest *shape)
{
	g_autofree char *head = file__read_beneath(dir, HEAD_FILE);
	g_autofree char *head_sum = digest__of_bytes(head, head ? strlen(head) : 0);
	g_autofree char *shape_sum = NULL;

	source->sha256 = digest__finish(sum);
	digest__text(shape, source->sha256);
	shape_sum = digest__finish(shape);
	source->snapshot = g_strdup_printf("%s-%.16s", shape_sum, head_sum);
	source->head = head ? text__one_line(head) : NULL;
}

static bool is_named(const char *dir, const char *snapshot, time_t now)
{
	g_autoptr(digest_t) sum = digest__new();
	g_autoptr(digest_t) shape = digest__new();
	g_auto(source_t) source = { 0 };

	if (!hash_and_normalize(sum, shape, dir, "", now, NULL))
		return false;
	name_snapshot(&source, dir, sum, shape);
	return !strcmp(source.snapshot, snapshot);
}

bool snapshot__is_whole(const char *cache, const char *snapshot)
{
	g_autofree char *dir = cache__source_dir(cache, snapshot);

	return is_named(dir, snapshot, 0);
}

/*
 * If the snapshot exists already, keep that copy, since another dm may be building it. Replace it
 * only if it is damaged.
 */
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

bool snapshot__add(struct source *source, const char *dir, const char *cache, GError **error)
{
	g_autoptr(digest_t) sum = digest__new();
	g_autoptr(digest_t) shape = digest__new();

	if (!hash_and_normalize(sum, shape, dir, "", time(NULL), error))
		return false;
	name_snapshot(source, dir, sum, shape);
	return publish(dir, cache, source->snapshot, error);
}
