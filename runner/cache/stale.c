#include "cache/stale.h"

#include "sandbox/container.h"
#include "util/file.h"
#include "util/listing.h"
#include "util/strings.h"

static void mark_stale(struct action *action);

static void mark_readers(const struct traced *file)
{
	if (!file)
		return;
	for_each(struct action, action, file->readers)
		mark_stale(action);
}

static void mark_stale(struct action *action)
{
	if (action->stale)
		return;
	action->stale = true;
	for_each(const struct traced, file, action->writes)
		mark_readers(file);
}

/*
 * Mark the actions that looked for this name and did not find it. Only for them can a new header
 * shadow an old one.
 */
static void mark_failed_lookups(struct trace *trace, const char *path)
{
	g_autofree char *folder = g_strndup(path, strrchr(path, '/') - path);

	mark_readers(trace__file(trace, SOURCE_DIR, folder));
	for_each(struct action, action, trace->actions) {
		if (action__looked_up(action, path))
			mark_stale(action);
	}
}

/* A trace has resolved paths, so it cannot tell which actions a changed symbolic link affects. */
static enum source_change compare_file(struct trace *trace, const char *from, const char *to,
				       const char *path, const struct stat *was,
				       const struct stat *is)
{
	g_autofree char *old_path = g_strconcat(from, path, NULL);
	g_autofree char *new_path = g_strconcat(to, path, NULL);
	const struct traced *file = trace__file(trace, SOURCE_DIR, path);
	bool alike = was && is && was->st_mode == is->st_mode;

	if ((was && S_ISLNK(was->st_mode)) || (is && S_ISLNK(is->st_mode)))
		return file__same_target(old_path, new_path) &&
				       g_file_test(old_path, G_FILE_TEST_EXISTS) ==
					       g_file_test(new_path, G_FILE_TEST_EXISTS) ?
			       SOURCE_CHANGE_NONE :
			       SOURCE_CHANGE_UNKNOWN;
	if (alike && (!S_ISREG(was->st_mode) || file__same_contents(old_path, new_path)))
		return SOURCE_CHANGE_NONE;
	mark_readers(file);
	for (unsigned int i = 0; file && i < file->readers->len; i++)
		((struct action *)file->readers->pdata[i])->edited |= g_str_has_suffix(path, ".c");
	if (alike)
		return SOURCE_CHANGE_CONTENTS;
	mark_failed_lookups(trace, path);
	return SOURCE_CHANGE_NAMES;
}

enum source_change stale__mark(struct trace *trace, const char *from, const char *to,
			       GPtrArray *changed)
{
	g_autoptr(GTree) old = listing__new(from);
	g_autoptr(GTree) new = listing__new(to);
	enum source_change most = SOURCE_CHANGE_NONE;

	if (!g_tree_nnodes(old))
		return SOURCE_CHANGE_UNKNOWN;
	for_each_listed(node, new) {
		if (!g_tree_lookup(old, g_tree_node_key(node)))
			g_tree_insert(old, g_strdup(g_tree_node_key(node)), NULL);
	}
	for_each_listed(node, old) {
		const char *path = g_tree_node_key(node);
		enum source_change source_change = compare_file(
			trace, from, to, path, g_tree_node_value(node), g_tree_lookup(new, path));

		most = MAX(most, source_change);
		if (source_change != SOURCE_CHANGE_NONE)
			strings__add(changed, path + 1);
	}
	return most;
}
