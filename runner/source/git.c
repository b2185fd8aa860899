#include "source/git.h"

#define ARCHIVE "source.tar"

/*
 * A tree may come with its own .git/config, so git is told to run none of the programs that it can
 * name. A hash always means its own object, whatever "git replace" has been told.
 */
static GPtrArray *git(const char *dir, const char *const *words)
{
	GPtrArray *args = strings__new(STRV("git", "--no-optional-locks", "--no-replace-objects",
					    "--literal-pathspecs", "-c", "core.fsmonitor=", "-c",
					    "core.hooksPath=/dev/null", "-C", dir));

	strings__extend(args, words);
	return args;
}

char *git__ask(const char *dir, const char *const *words, GError **error)
{
	g_autoptr(GPtrArray) args = git(dir, words);

	return process__output(strings__strv(args), error);
}

char *git__filter(const char *dir, const char *const *words, GBytes *input, GError **error)
{
	g_autoptr(GPtrArray) args = git(dir, words);

	return process__filter(strings__strv(args), input, error);
}

/* The names that a command with -z prints. */
static GPtrArray *ask_names(const char *dir, const char *const *words, GError **error)
{
	g_autoptr(GPtrArray) args = git(dir, words);
	g_autoptr(GBytes) output = process__bytes(strings__strv(args), error);
	const char *data = output ? g_bytes_get_data(output, NULL) : NULL;
	GPtrArray *names = output ? strings__new(NULL) : NULL;

	for (size_t at = 0, length; data && at < g_bytes_get_size(output); at += length + 1) {
		length = strnlen(data + at, g_bytes_get_size(output) - at);
		strings__printf(names, "%.*s", (int)length, data + at);
	}
	return names;
}

/*
 * The start of a command that reads files' contents, with each filter of @dir's turned off. The
 * name of one may have an "=", which "git -c" cannot take.
 */
static GPtrArray *without_filters(const char *dir)
{
	g_autoptr(GPtrArray) keys = ask_names(
		dir, STRV("config", "-z", "--name-only", "--get-regexp", "^filter\\."), NULL);
	GPtrArray *args = strings__new(STRV("env"));
	unsigned int count = 0;

	for_each_string(key, keys ? strings__strv(keys) : NULL) {
		strings__printf(args, "GIT_CONFIG_KEY_%u=%s", count, key);
		strings__printf(args, "GIT_CONFIG_VALUE_%u=", count++);
	}
	if (count)
		strings__printf(args, "GIT_CONFIG_COUNT=%u", count);
	return args;
}

void git__distrust(void)
{
	g_setenv("GIT_ALLOW_PROTOCOL", "none", true);
}

char *git__resolve(const char *dir, const char *rev, GError **error)
{
	g_autofree char *peeled = g_strconcat(rev, "^{commit}", NULL);
	g_autoptr(GError) problem = NULL;
	g_autofree char *git_dir = git__ask(dir, STRV("rev-parse", "--git-dir"), &problem);
	char *commit;

	if (!git_dir)
		return bad_input_ptr(error, "--rev needs a git tree: %s", problem->message);
	commit = git__ask(dir, STRV("rev-parse", "--verify", "--end-of-options", peeled), NULL);
	if (!commit)
		bad_input(error, "there is no commit \"%s\"", rev);
	return commit;
}

char *git__name(const char *dir, const char *rev)
{
	g_autofree char *commit = git__resolve(dir, rev, NULL);
	g_autofree char *name = git__ask(
		dir, STRV("rev-parse", "--verify", "--abbrev-ref", "--end-of-options", rev), NULL);

	if (!commit)
		return NULL;
	if (name && *name && strcmp(name, "HEAD") != 0)
		return text__one_line(name);
	text__set(&name, git__ask(dir, STRV("describe", "--all", "--exact-match", commit), NULL));
	if (!name)
		name = git__ask(dir, STRV("describe", "--tags", commit), NULL);
	return name ? text__one_line(text__skip(REGEX("\\A(?:heads|tags|remotes)/"), name)) : NULL;
}

GHashTable *git__blame(const char *dir, const char *range, const char *path)
{
	g_autofree char *said = git__ask(dir,
					 STRV("blame", "--incremental", "--no-textconv",
					      "--ignore-revs-file=", range, "--", path),
					 NULL);
	g_auto(GStrv) lines = g_strsplit_set(said ?: "", "\n", -1);
	GHashTable *hashes = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for_each_string(line, lines) {
		g_auto(GStrv) parts =
			g_str_is_ascii(line) ?
				text__groups(REGEX("\\A([0-9a-f]{40,}) \\d+ (\\d+) (\\d+)\\z"),
					     line) :
				NULL;
		guint64 first = parts ? g_ascii_strtoull(parts[2], NULL, 10) : 0;

		for (guint64 i = parts ? g_ascii_strtoull(parts[3], NULL, 10) : 0; i--;)
			g_hash_table_insert(hashes, GUINT_TO_POINTER(first + i),
					    g_strdup(parts[1]));
	}
	return hashes;
}

static bool put_text(const char *dir, const char *name, const char *text, GError **error)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	g_autofree char *parent = g_path_get_dirname(path);

	return file__make_dir(parent, error) && g_file_set_contents(path, text, -1, error);
}

/* Check out the few files that @project reads to make its selection. */
static bool select_from(const char *dir, const char *tree, const struct project *project,
			const char *scratch, struct selection *selection, GError **error)
{
	for_each_string(name, project->selection_files) {
		g_autofree char *object = g_strconcat(tree, name, NULL);
		g_autofree char *entry =
			git__ask(dir, STRV("ls-tree", "--full-tree", tree, "--", name), error);
		bool there = entry && strstr(entry, " blob ");
		g_autofree char *text =
			there ? git__ask(dir, STRV("cat-file", "blob", object), error) : NULL;

		if (!entry || (there && !text) || (text && !put_text(scratch, name, text, error)))
			return false;
	}
	return project->select(scratch, selection, error);
}

/* git archive refuses a path that matches nothing, so give it only those that the tree has. */
static bool add_paths(GPtrArray *args, const char *dir, const char *tree,
		      const struct project *project, const struct selection *selection,
		      GError **error)
{
	g_autoptr(GPtrArray) names = ask_names(
		dir, STRV("ls-tree", "--full-tree", "-r", "-t", "-z", "--name-only", tree), error);

	if (!names)
		return false;
	for_each_string(name, strings__strv(names)) {
		g_autofree char *parent = g_path_get_dirname(name);

		if ((selection__keeps(selection, name) && !selection__keeps(selection, parent)) ||
		    g_strv_contains(project->selection_files, name))
			strings__add(args, name);
	}
	return true;
}

/* info/attributes outranks the attributes of the tree, the user and the system. */
#define NO_CONVERSION "* -text -ident -filter -working-tree-encoding -export-ignore -export-subst\n"

/* The lender's settings are included because they say how a partial clone gets what it lacks. */
static char *borrower_config(const char *lender_git_dir, const char *object_format)
{
	g_autoptr(GString) quoted = g_string_new(lender_git_dir);

	g_string_replace(quoted, "\\", "\\\\", 0);
	g_string_replace(quoted, "\"", "\\\"", 0);
	return g_strdup_printf("[include]\npath = \"%s/config\"\n"
			       "[core]\nrepositoryFormatVersion = 1\nbare = false\n"
			       "[extensions]\nobjectFormat = %s\n"
			       "[gc]\nauto = 0\n"
			       "[maintenance]\nauto = false\n",
			       quoted->str, object_format);
}

bool git__borrow(const char *lender, const char *dir, GError **error)
{
	g_autofree char *answer = git__ask(lender,
					   STRV("rev-parse", "--show-object-format",
						"--path-format=absolute", "--git-common-dir"),
					   error);
	g_auto(GStrv) facts = answer ? g_strsplit(answer, "\n", 2) : NULL;
	g_autofree char *objects = facts ? g_build_filename(facts[1], "objects", NULL) : NULL;
	g_autofree char *config = facts ? borrower_config(facts[1], facts[0]) : NULL;
	g_autofree char *git_dir = g_build_filename(dir, ".git", NULL);
	g_autofree char *refs = g_build_filename(git_dir, "refs", NULL);

	return facts && file__make_dir(refs, error) &&
	       put_text(git_dir, "HEAD", "ref: refs/heads/none\n", error) &&
	       put_text(git_dir, "config", config, error) &&
	       put_text(git_dir, "info/attributes", NO_CONVERSION, error) &&
	       put_text(git_dir, "objects/info/alternates", objects, error);
}

/*
 * git archive would fetch the files that a partial clone lacks one by one, and not keep them. A
 * diff fetches them all at once, into @dir.
 */
static bool fetch_missing(const char *dir, const char *tree, const GPtrArray *paths, GError **error)
{
	g_autofree char *partial =
		git__ask(dir,
			 STRV("config", "--get-regexp",
			      "^(remote\\..*\\.promisor|extensions\\.partialclone)$"),
			 NULL);
	g_autofree char *empty =
		partial ? git__ask(dir, STRV("hash-object", "-t", "tree", "/dev/null"), error) :
			  NULL;
	g_autoptr(GPtrArray) words = NULL;
	g_autofree char *output = NULL;

	if (!empty)
		return !partial;
	words = strings__new(STRV("diff-tree", "-r", "--shortstat", empty, tree, "--"));
	strings__extend(words, strings__strv(paths));
	output = git__ask(dir, strings__strv(words), error);
	return output;
}

char *git__export(const char *dir, const char *commit, const struct project *project,
		  const char *scratch, GError **error)
{
	g_autofree char *prefix = git__ask(dir, STRV("rev-parse", "--show-prefix"), NULL);
	g_autofree char *up = git__ask(dir, STRV("rev-parse", "--show-cdup"), NULL);
	g_autofree char *top = g_build_filename(dir, up, NULL);
	g_autofree char *tree = g_strconcat(commit, ":", prefix, NULL);
	g_autoptr(GPtrArray) paths = strings__new(NULL);
	g_autoptr(GPtrArray) words =
		strings__new(STRV("--git-dir=.git", "--work-tree=.", "-c", "tar.tar.command=cat",
				  "-c", "tar.umask=0", "archive", "--worktree-attributes",
				  "--format=tar", "--output", ARCHIVE, tree, "--"));
	g_auto(selection_t) selection = { 0 };
	g_autofree char *output = NULL;

	if (!select_from(dir, tree, project, scratch, &selection, error) ||
	    (selection.globs && !add_paths(paths, dir, tree, project, &selection, error)) ||
	    !fetch_missing(top, tree, paths, error) || !git__borrow(dir, scratch, error))
		return NULL;
	strings__extend(words, strings__strv(paths));
	output = git__ask(scratch, strings__strv(words), error);
	return output ? g_build_filename(scratch, ARCHIVE, NULL) : NULL;
}

GPtrArray *git__changed_files(const char *dir, const char *from, const char *to, GError **error)
{
	return ask_names(
		dir, STRV("diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to), error);
}

static bool is_work_tree(const char *top)
{
	g_autofree char *dot_git = g_build_filename(top, ".git", NULL);

	return g_file_test(dot_git, G_FILE_TEST_EXISTS);
}

void git__add_ignored(const char *top, GHashTable *ignored)
{
	const char *const *list = STRV("ls-files", "-z", "--others", "--ignored",
				       "--exclude-standard", "--directory");
	g_autoptr(GPtrArray) names = is_work_tree(top) ? ask_names(top, list, NULL) : NULL;

	for_each_string(name, names ? strings__strv(names) : NULL)
		g_hash_table_add(ignored, g_canonicalize_filename(name, top));
}

/* Submodules are not examined, because git would obey their settings too. */
char *git__head(const char *top)
{
	g_autofree char *head = is_work_tree(top) ?
					git__ask(top, STRV("rev-parse", "--verify", "HEAD"), NULL) :
					NULL;
	g_autoptr(GPtrArray) status = git(top, STRV("status", "--porcelain", "--untracked-files=no",
						    "--ignore-submodules=dirty"));
	g_autoptr(GPtrArray) args = head ? without_filters(top) : NULL;
	g_autofree char *changes = NULL;

	if (!head)
		return NULL;
	strings__extend(args, strings__strv(status));
	changes = process__output(strings__strv(args), NULL);
	if (!changes)
		return NULL;
	return g_strconcat(head, *changes ? "-dirty" : "", NULL);
}
