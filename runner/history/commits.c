#include "history/commits.h"

#include "source/git.h"

#define COMMITS_FILE "commits"
#define COMMITS_NOTED "500"
#define COMMITS_SHOWN 20

bool is_commit(const char *head)
{
	return text__has(REGEX("\\A[0-9a-f]{12,64}\\z"), head);
}

/* The commit that @head names, even if the tree was changed since; or NULL. */
static char *commit_of(const char *head)
{
	return text__capture(head, "\\A([0-9a-f]{12,64})(?:-dirty)?\\z");
}

/* In this order, no commit comes before all of its children. */
void commits__note(const struct run *run, const char *tree)
{
	g_autofree char *head = commit_of(run->plan->source.head);
	g_autofree char *list = NULL;

	if (head)
		list = git__ask(tree,
				STRV("rev-list", "--date-order", "--encoding=UTF-8",
				     ("--max-count=" COMMITS_NOTED), "--format=%H %P%x09%s", head,
				     "--"),
				NULL);
	if (list)
		file__put_text(run->dir, COMMITS_FILE, list, NULL);
}

/* Each has a hash, its parents' hashes, a tab and a subject. */
static GPtrArray *read_commits(const struct summary *run)
{
	g_autofree char *bytes = file__read_beneath(run->dir, COMMITS_FILE);
	g_autofree char *text = text__printable(bytes ?: "", -1);
	g_auto(GStrv) lines = text__split(text, "\n");
	GPtrArray *commits = strings__new(NULL);

	for_each_string(line, lines)
		strings__add(commits, strchr(line, '\t') ? line : NULL);
	return commits;
}

static GStrv hashes_of(const char *line)
{
	g_autofree char *start = g_strndup(line, strcspn(line, "\t"));

	return g_strsplit(start, " ", -1);
}

static void add_hashes(GHashTable *set, char *const *hashes)
{
	for_each_string(hash, hashes)
		g_hash_table_add(set, g_strdup(hash));
}

GPtrArray *commits__between(const struct summary *good, const struct summary *bad)
{
	g_autoptr(GHashTable) old = string_table__new(NULL);
	g_autoptr(GPtrArray) before = read_commits(good);
	g_autoptr(GPtrArray) after = read_commits(bad);
	GPtrArray *lines = strings__new(NULL);
	unsigned int count = 0;
	bool met = false;

	g_hash_table_add(old, commit_of(good->head) ?: g_strdup(""));
	for_each(const char, line, before) {
		g_auto(GStrv) hashes = hashes_of(line);

		add_hashes(old, hashes);
	}
	for_each(const char, line, after) {
		g_auto(GStrv) hashes = hashes_of(line);
		g_autofree char *subject = text__one_line(strchr(line, '\t'));

		if (g_hash_table_contains(old, hashes[0])) {
			add_hashes(old, hashes);
			met = true;
		} else if (count++ < COMMITS_SHOWN) {
			strings__printf(lines, "%.12s %s", hashes[0], subject);
		}
	}
	if (!met)
		g_ptr_array_set_size(lines, 0);
	else if (count > COMMITS_SHOWN)
		strings__printf(lines, "and %u more", count - COMMITS_SHOWN);
	return lines;
}
