#include "source/source.h"

#include "cache/snapshot.h"
#include "source/fetch.h"
#include "source/git.h"
#include "source/tree.h"

/* How far below an archive's top its source is looked for. */
#define TOP_DEPTH_MAX 3

/* An archive of this size takes long enough to say so. A perf tarball has 3 MB. */
#define LARGE_BYTES 50000000

static bool is_url(const char *location)
{
	return g_regex_match_simple("^[a-z][a-z0-9+.-]*://", location,
				    G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* A password may have a slash that is not escaped. What is before that is then no port. */
char *source__public_name(const char *location)
{
	g_autofree char *line = text__one_line(location);

	if (!is_url(line))
		return g_steal_pointer(&line);
	return text__replaced(
		line, REGEX("(?<=://)(?:[^/:[]*:(?!\\d*(?:/|$))(?![^/]*@[^/]*/).*@|[^/]*@)"), "");
}

/*
 * The folder at or below @dir that holds the project's landmark. Without one, it is the archive's
 * single top folder, if it has that. NULL if there is none.
 */
static char *find_top(const char *dir, const char *landmark, unsigned int depth)
{
	g_autofree char *found = landmark ? file__beneath(dir, landmark) : NULL;
	g_auto(GStrv) names = file__list(dir);

	if (found || (!landmark && (depth || g_strv_length(names) != 1)))
		return g_strdup(dir);
	for_each_string(name, names) {
		g_autofree char *path = g_build_filename(dir, name, NULL);
		struct stat st;
		char *top;

		if (depth == TOP_DEPTH_MAX || lstat(path, &st) || !S_ISDIR(st.st_mode))
			continue;
		top = find_top(path, landmark, depth + 1);
		if (top)
			return top;
	}
	return landmark ? NULL : g_strdup(dir);
}

static bool take_archive(struct source *source, const struct source_request *request,
			 const char *archive, const char *head, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(request->cache, error);
	struct tree tree = { .head = head, .disposable = true };
	g_autofree char *top = NULL;
	struct stat before = { 0 }, after;

	if (!stat(archive, &before) && !request->rev && before.st_size >= LARGE_BYTES)
		say("unpacking %s, of %.0f MB", source->name, (double)before.st_size / 1e6);
	if (!scratch || !unpack(archive, scratch, error))
		return false;
	if (!is_url(request->location) && S_ISREG(before.st_mode) && !stat(archive, &after) &&
	    before.st_ino == after.st_ino &&
	    (before.st_size != after.st_size ||
	     memcmp(&before.st_mtim, &after.st_mtim, sizeof(after.st_mtim)) != 0))
		return bad_input(error, "it was written to while it was unpacked");
	top = request->rev ? NULL : find_top(scratch, request->project->landmark, 0);
	tree.top = top ?: scratch;
	return tree__snapshot(source, &tree, request->project, request->cache, error);
}

/* One that cannot be unpacked is fetched once more, since the cache's copy may be damaged. */
static bool take_url(struct source *source, const struct source_request *request, GError **error)
{
	for (bool fresh = false;;) {
		g_autofree char *archive =
			fetch(request->location, source->name, request->cache, &fresh, error);

		if (!archive)
			return false;
		if (take_archive(source, request, archive, NULL, fresh ? error : NULL))
			return true;
		fetch__forget(archive);
		if (fresh)
			return false;
	}
}

static bool take_revision(struct source *source, const struct source_request *request,
			  const char *dir, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(request->cache, error);
	g_autofree char *commit = scratch ? git__resolve(dir, request->rev, error) : NULL;
	g_autofree char *archive =
		commit ? git__export(dir, commit, request->project, scratch, error) : NULL;

	return archive && take_archive(source, request, archive, commit, error);
}

static bool take_directory(struct source *source, const struct source_request *request,
			   const char *dir, GError **error)
{
	g_autoptr(GHashTable) leave_out = string_table__new(NULL);
	g_autofree char *top = realpath(dir, NULL);
	struct tree tree = { .top = top, .leave_out = leave_out, .disposable = false };

	if (!top)
		return bad_input(error, "%s", g_strerror(errno));
	git__add_ignored(top, leave_out);
	for_each_string(own, STRV(request->cache, request->results, "dm.log", "dm.log.old")) {
		char *path = realpath(own, NULL);

		if (path)
			g_hash_table_add(leave_out, path);
	}
	return tree__snapshot(source, &tree, request->project, request->cache, error);
}

/* A developer sits in the landmark's own folder, tools/perf, and means the tree that has it. */
static char *tree_around(const char *dir, const char *landmark)
{
	g_autofree char *real = landmark ? realpath(dir, NULL) : NULL;
	g_autofree char *folder = g_path_get_dirname(landmark ?: "");
	g_autofree char *suffix = g_strconcat("/", folder, NULL);
	g_autofree char *own = real ? file__beneath(real, landmark) : NULL;

	if (!real || own || !g_str_has_suffix(real, suffix))
		return g_strdup(dir);
	return g_strndup(real, strlen(real) - strlen(folder));
}

/* NULL for a URL that is not a file's. */
static char *local_path(const char *location)
{
	if (text__matches("file://*", location))
		return g_filename_from_uri(location, NULL, NULL);
	return is_url(location) ? NULL : g_strdup(location);
}

char *source__folder(const char *location, const struct project *project)
{
	g_autofree char *path = local_path(location);

	return path && g_file_test(path, G_FILE_TEST_IS_DIR) ?
		       tree_around(path, project->landmark) :
		       NULL;
}

/* Every step has a source to mount, so this one has only a file that says what it is. */
static bool take_nothing(struct source *source, const char *cache, GError **error)
{
	g_autoptr(scratch_dir) scratch = scratch_dir__new(cache, error);
	const struct tree tree = { .top = scratch, .disposable = true };

	return scratch && file__put_text(scratch, "NO-SOURCE", "", error) &&
	       tree__snapshot(source, &tree, &command_project, cache, error);
}

static bool take(struct source *source, const struct source_request *request, GError **error)
{
	g_autofree char *path = local_path(request->location);
	g_autofree char *dir = source__folder(request->location, request->project);
	struct stat st;

	if (!strcmp(request->location, NO_SOURCE))
		return take_nothing(source, request->cache, error);
	if (path && stat(path, &st))
		return bad_input(error, "%s", g_strerror(errno));
	if (dir)
		return request->rev ? take_revision(source, request, dir, error) :
				      take_directory(source, request, dir, error);
	if (request->rev)
		return bad_input(error, "--rev needs a git tree as the source");
	return path ? take_archive(source, request, path, NULL, error) :
		      take_url(source, request, error);
}

bool source__acquire(struct source *source, const struct source_request *request, GError **error)
{
	source->location = source__public_name(request->location);
	source->name = g_strdup(source->location);
	if (take(source, request, error))
		return true;
	g_prefix_error(error, "%s: ", source->name);
	return false;
}

char *source__folder_name(const char *dir, const char *rev)
{
	g_autofree char *real = g_canonicalize_filename(dir, NULL);
	g_autofree char *last = g_path_get_basename(real);

	return (rev ? git__name(dir, rev) : NULL) ?: text__one_line(last);
}

void source__name_folder(struct source *source, const struct source_request *request)
{
	g_autofree char *dir = source__folder(request->location, request->project);
	g_autofree char *dot_git = dir ? g_build_filename(dir, ".git", NULL) : NULL;
	bool in_git = dir && (request->rev || g_file_test(dot_git, G_FILE_TEST_EXISTS));

	if (in_git)
		text__set(&source->name, source__folder_name(dir, request->rev ?: "HEAD"));
	else if (dir && !request->location[strspn(request->location, "./")])
		text__set(&source->name, source__folder_name(dir, NULL));
}

bool source__restore(const struct plan *plan, struct source_request request, GError **error)
{
	const struct source *wanted = &plan->source;
	g_auto(source_t) found = { 0 };

	if (snapshot__is_whole(request.cache, wanted->snapshot))
		return true;
	request.location = request.location ?: wanted->location;
	request.rev = strstr(plan->rerun, " --rev ") ? wanted->head : NULL;
	if (!source__acquire(&found, &request, error))
		return false;
	return !strcmp(found.snapshot, wanted->snapshot) ||
	       bad_input(error, "the cache has lost its source, and %s has changed since",
			 found.name);
}
