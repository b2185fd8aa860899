#include "source/series.h"

#include "source/git.h"
#include "source/source.h"

static void commit__free(void *data)
{
	struct commit *commit = data;

	g_ptr_array_unref(commit->parents);
	g_free(commit->hash);
	g_free(commit->subject);
	g_free(commit);
}

void series__free(struct series *series)
{
	if (!series)
		return;
	g_ptr_array_unref(series->commits);
	mailbox__free(series->mailbox);
	scratch_dir__remove(series->scratch);
	g_free(series->repository);
	g_free(series->top);
	g_free(series->name);
	g_free(series);
}

static struct commit *add(struct series *series, const char *hash, const char *subject,
			  GPtrArray *parents)
{
	struct commit *commit = g_new(struct commit, 1);

	*commit = (struct commit){
		.index = series->commits->len,
		.hash = g_strdup(hash),
		.subject = text__one_line(subject),
		.parents = parents ?: g_ptr_array_new(),
		.outside = !parents,
	};
	g_ptr_array_add(series->commits, commit);
	return commit;
}

static char *list_commits(const struct series *series, const char *option, const char *revisions,
			  GError **error)
{
	return git__ask(series->repository,
			STRV("rev-list", "--topo-order", "--reverse", "--encoding=UTF-8",
			     "--format=%H %P%x09%s", option, revisions, "--"),
			error);
}

/* One that has not been listed is outside the series. */
static const struct commit *find(struct series *series, const char *hash)
{
	g_autofree char *text = NULL;

	for_each(const struct commit, commit, series->commits) {
		if (!strcmp(commit->hash, hash))
			return commit;
	}
	text = list_commits(series, "--max-count=1", hash, NULL);
	return add(series, hash, text && strchr(text, '\t') ? strchr(text, '\t') : "", NULL);
}

static void add_line(struct series *series, const char *line)
{
	g_autofree char *start = g_strndup(line, strcspn(line, "\t"));
	g_auto(GStrv) hashes = text__split(start, " ");
	GPtrArray *parents;

	if (!hashes[0] || g_str_has_prefix(line, "commit "))
		return;
	parents = g_ptr_array_new();
	for_each_string(hash, hashes + 1)
		g_ptr_array_add(parents, (void *)find(series, hash));
	series->tip = add(series, hashes[0], line + strlen(start), parents);
	series->length++;
}

static char *find_top(const char *dir, GError **error)
{
	g_autoptr(GError) problem = NULL;
	g_autofree char *up = git__ask(dir, STRV("rev-parse", "--show-cdup"), &problem);

	if (!up)
		return bad_input_ptr(error, "run this in a git tree, or give -s one: %s",
				     problem->message);
	return *up ? g_build_filename(dir, up, NULL) : g_strdup(dir);
}

static bool read_commits(struct series *series, const char *base, const char *tip, GError **error)
{
	g_autofree char *fork = git__ask(series->repository, STRV("merge-base", base, tip), NULL);
	g_autofree char *range = g_strconcat(base, "..", tip, NULL);
	g_autofree char *limit = g_strdup_printf("--max-count=%d", COMMITS_MAX + 1);
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;

	if (!strcmp(base, tip))
		return bad_input(error, "it has no commit: BASE and TIP are the same one");
	if (!fork)
		return bad_input(error,
				 "BASE and TIP have no commit in common; is the clone shallow?");
	text = list_commits(series, limit, range, error);
	if (!text)
		return false;
	series->base = find(series, fork);
	lines = g_strsplit_set(text, "\n", -1);
	if (g_strv_length(lines) > 2 * COMMITS_MAX)
		return bad_input(error, "it has more than %d commits", COMMITS_MAX);
	for_each_string(line, lines)
		add_line(series, line);
	return series->tip || bad_input(error, "it has no commit; is it the wrong way round?");
}

struct series *series__read(const char *dir, const char *range, GError **error)
{
	g_autoptr(series_t) series = g_new0(struct series, 1);
	g_auto(GStrv) ends = g_strsplit(range, strstr(range, "...") ? "..." : "..", -1);
	g_autofree char *base = NULL;
	g_autofree char *tip = NULL;

	series->commits = g_ptr_array_new_with_free_func(commit__free);
	if (g_strv_length(ends) != 2)
		return bad_input_ptr(
			error,
			"\"%s\" is no range, file or folder; give BASE..TIP, as in origin/master..HEAD, or an mbox",
			range);
	for (char **end = ends; *end; end++)
		text__set(end, g_strdup(**end ? *end : "HEAD"));
	series->top = find_top(dir, error);
	series->repository = g_strdup(series->top);
	base = series->top ? git__resolve(series->top, ends[0], error) : NULL;
	tip = base ? git__resolve(series->top, ends[1], error) : NULL;
	series->name = tip ? source__folder_name(series->top, ends[1]) : NULL;
	if (tip && read_commits(series, base, tip, error))
		return g_steal_pointer(&series);
	g_prefix_error(error, "%s: ", range);
	return NULL;
}

static bool run_git(const char *dir, const char *const *words, GError **error)
{
	g_autofree char *output = git__ask(dir, words, error);

	return output;
}

/* It needs no checkout, since the patches are applied to its index. */
static bool make_repository(struct series *series, const char *base, GError **error)
{
	g_autofree char *git_dir = g_build_filename(series->repository, ".git", NULL);

	if (!git__borrow(series->top, series->repository, error))
		return false;
	/* A hook has these set, and they would lead git back to the user's repository. */
	for_each_string(name, STRV("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR",
				   "GIT_OBJECT_DIRECTORY"))
		g_unsetenv(name);
	/* The user's clone may lack the history before the base. */
	return file__put_text(git_dir, "shallow", base, error) &&
	       run_git(series->repository, STRV("read-tree", "--no-recurse-submodules", base),
		       error);
}

/* In the index, no file is converted. These options override the other settings that matter. */
static bool run_apply(const struct series *series, const struct letter *letter, bool write,
		      GError **error)
{
	g_autofree char *output = git__filter(series->repository,
					      STRV("-c", "core.ignoreCase=false", "-c",
						   "apply.ignoreWhitespace=no", "apply", "--cached",
						   "--whitespace=nowarn", write ? NULL : "--check"),
					      letter->patch, error);

	return output;
}

/* A check writes nothing, so a full disk cannot be taken for a patch that does not apply. */
static bool apply(const struct series *series, const struct letter *letter, const char *base,
		  GError **error)
{
	g_autoptr(GError) problem = NULL;

	if (run_apply(series, letter, false, &problem))
		return run_apply(series, letter, true, error);
	if (strstr(problem->message, "promisor"))
		return bad_machine(error, "the partial clone lacks a file: %s", problem->message);
	return bad_input(error, "\"%s\" does not apply to %.12s: %s", letter->subject, base,
			 strstr(problem->message, "error: ") ?: problem->message);
}

/* The same mail on the same parent always gives the same commit, whatever the user's settings. */
static char *commit_index(const struct series *series, const struct letter *letter,
			  const char *parent, GError **error)
{
	g_autofree char *tree =
		git__ask(series->repository, STRV("write-tree", "--missing-ok"), error);
	g_autofree char *text = NULL;
	g_autoptr(GBytes) object = NULL;

	if (!tree)
		return NULL;
	text = g_strdup_printf("tree %s\nparent %s\nauthor %s %" G_GINT64_FORMAT " +0000\n"
			       "committer dm <dm@localhost> %" G_GINT64_FORMAT " +0000\n\n%s",
			       tree, parent, letter->author, letter->date, letter->date,
			       letter->log);
	object = g_bytes_new(text, strlen(text));
	return git__filter(series->repository, STRV("hash-object", "-t", "commit", "-w", "--stdin"),
			   object, error);
}

static char *find_base(const struct series *series, const char *named, GError **error)
{
	const char *in_mail = NULL;
	char *base;

	if (named)
		return git__resolve(series->top, named, error);
	if (!mailbox__find_base(series->mailbox, &in_mail, error))
		return NULL;
	base = git__resolve(series->top, in_mail ?: "HEAD", in_mail ? NULL : error);
	if (!base && in_mail)
		bad_input(error,
			  "its base-commit, %s, is not in this tree; fetch it, or give --base",
			  in_mail);
	return base;
}

/* git format-patch leaves a cover letter's subject to be filled in. */
static char *name_mail(const struct mailbox *mailbox)
{
	const struct letter *cover = mailbox->cover, *first = mailbox->patches->pdata[0];

	return text__one_line(cover && !strstr(cover->title, "*** SUBJECT HERE") ? cover->title :
										   first->title);
}

static bool read_mail(struct series *series, const char *location, const char *named_base,
		      GError **error)
{
	g_autofree char *base = NULL;
	g_autofree char *tip = NULL;

	series->repository = g_canonicalize_filename(series->scratch, NULL);
	series->mailbox = mailbox__read(location, error);
	base = series->mailbox ? find_base(series, named_base, error) : NULL;
	if (!base || !make_repository(series, base, error))
		return false;
	series->name = name_mail(series->mailbox);
	tip = g_strdup(base);
	for_each(const struct letter, letter, series->mailbox->patches) {
		if (letter->has_diff && !apply(series, letter, base, error))
			return false;
		text__set(&tip, commit_index(series, letter, tip, error));
		if (!tip)
			return false;
	}
	if (!read_commits(series, base, tip, error))
		return false;
	for_each(struct commit, commit, series->commits)
		commit->letter =
			commit->outside ? NULL : series->mailbox->patches->pdata[commit->index - 1];
	for_each_string(line, strings__strv(series->mailbox->left_out))
		say("left out: %s", line);
	return true;
}

struct series *series__from_mail(const char *dir, const char *location, const char *base,
				 const char *cache, GError **error)
{
	g_autoptr(series_t) series = g_new0(struct series, 1);

	series->commits = g_ptr_array_new_with_free_func(commit__free);
	series->top = find_top(dir, error);
	series->scratch = series->top ? scratch_dir__new(cache, error) : NULL;
	if (series->scratch && read_mail(series, location, base, error))
		return g_steal_pointer(&series);
	g_prefix_error(error, "%s: ", strcmp(location, "-") != 0 ? location : "standard input");
	return NULL;
}

bool series__keep_commits(const struct series *series, const char *dir, GError **error)
{
	const char *base = series->base->hash;
	g_autofree char *top = g_canonicalize_filename(dir, NULL);
	g_autofree char *git_dir = g_build_filename(top, ".git", NULL);
	g_autofree char *packs = g_build_filename(git_dir, "objects", "pack", NULL);
	g_autofree char *pack = g_build_filename(packs, "pack", NULL);
	char *revisions = g_strdup_printf("%s\n^%s\n", series->tip->hash, base);
	g_autoptr(GBytes) input = g_bytes_new_take(revisions, strlen(revisions));
	g_autofree char *said = NULL;

	if (git__borrow(series->top, dir, error) && file__make_dir(packs, error) &&
	    file__put_text(git_dir, "shallow", base, error))
		said = git__filter(series->repository,
				   STRV("pack-objects", "--quiet", "--revs", "--local",
					"--missing=allow-any", pack),
				   input, error);
	return said;
}

void series__mark_ancestors(const struct series *series, const struct commit *commit, bool *marks)
{
	marks[commit->index] = true;
	for (unsigned int i = commit->index + 1; i--;) {
		const struct commit *child = series->commits->pdata[i];

		for_each(const struct commit, parent, child->parents)
			marks[parent->index] |= marks[i];
	}
}

char *series__size(const struct series *series)
{
	if (series->mailbox && series->mailbox->total > series->length)
		return g_strdup_printf("%u of %u patches", series->length, series->mailbox->total);
	if (series->mailbox)
		return g_strdup_printf("%u patch%s", series->length,
				       series->length == 1 ? "" : "es");
	return text__count(series->length, "commit");
}

char *commit__number(const struct commit *commit)
{
	const struct letter *letter = commit->letter;

	if (letter && letter->total)
		return g_strdup_printf("%u/%u", letter->number, letter->total);
	return letter ? g_strdup_printf("%u", commit->index) : g_strndup(commit->hash, 12);
}

char *commit__cite(const struct commit *commit)
{
	g_autofree char *number = commit__number(commit);

	return g_strdup_printf("%s%s (\"%s\")", commit->letter ? "patch " : "", number,
			       commit->subject);
}
