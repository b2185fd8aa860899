#include "cache/donor.h"

#include "cache/stale.h"
#include "sandbox/container.h"
#include "util/file.h"
#include "util/listing.h"
#include "util/process.h"
#include "util/strings.h"
#include "util/text.h"

void donor__free(struct donor *donor)
{
	if (!donor)
		return;
	file__remove_tree(donor->dir);
	g_clear_pointer(&donor->listing, g_tree_unref);
	trace__free(donor->trace);
	g_free(donor->cell);
	g_free(donor->dir);
	g_free(donor->output);
	g_free(donor->stamp);
	g_free(donor);
}

static bool is_unchanged(const struct donor *donor)
{
	g_autofree char *stamp = listing__stamp(donor->output);

	return !g_strcmp0(stamp, donor->stamp);
}

struct donor *donor__new(const char *from, const struct build_info *info, const char *dir,
			 const char *was, const char *source)
{
	g_autofree char *said = process__output(STRV("cp", "-al", "--", from, dir), NULL);
	g_autofree char *trace = g_build_filename(dir, BUILD_TRACE, NULL);
	g_autoptr(GPtrArray) changed = strings__new(NULL);
	struct donor *donor = g_new(struct donor, 1);

	*donor = (struct donor){
		.cell = text__one_line(info->cell),
		.dir = g_strdup(dir),
		.output = g_build_filename(dir, BUILD_OUTPUT, NULL),
		.stamp = g_strdup(info->stamp),
	};
	if (said && is_unchanged(donor))
		donor->trace = trace__read(trace, NULL, NULL, NULL);
	if (donor->trace && (!strcmp(was, source) || stale__mark(donor->trace, was, source,
								 changed) != SOURCE_CHANGE_UNKNOWN))
		donor->listing = listing__new(donor->output);
	else
		g_clear_pointer(&donor, donor__free);
	return donor;
}

/* Could an action that took the donor's files have found @path, which the donor lacks? */
static bool would_be_found(const struct trace *trace, const char *path)
{
	const struct traced *file = trace__file(trace, OUTPUT_DIR, path);
	unsigned int first = file && file->writer ? file->writer->index + 1 : 0;

	for (unsigned int i = first; i < trace->actions->len; i++) {
		const struct action *action = trace->actions->pdata[i];

		if (action->shared && action__sought_in_output(action, path))
			return true;
	}
	return false;
}

/* A trace has resolved paths, so it cannot tell which actions another link would have misled. */
static bool links_differ(const struct donor *donor, const char *output, GTreeNode *node)
{
	const struct stat *st = g_tree_node_value(node);
	g_autofree char *ours = g_strconcat(output, g_tree_node_key(node), NULL);
	g_autofree char *theirs = g_strconcat(donor->output, g_tree_node_key(node), NULL);

	return S_ISLNK(st->st_mode) && !file__same_target(ours, theirs);
}

char *donor__doubt(const struct donor *donor, const struct trace *trace, const char *output,
		   GTree *after, bool passed)
{
	const char *path = NULL;
	g_autofree char *line = NULL;

	if (!is_unchanged(donor))
		return g_strdup("that build has changed");
	for_each_listed(node, after) {
		if (links_differ(donor, output, node) ||
		    (!g_tree_lookup(donor->listing, g_tree_node_key(node)) &&
		     would_be_found(trace, g_tree_node_key(node))))
			path = g_tree_node_key(node);
	}
	for_each_listed(node, donor->listing) {
		if ((passed || g_tree_lookup(after, g_tree_node_key(node))) &&
		    links_differ(donor, output, node))
			path = g_tree_node_key(node);
	}
	line = path ? text__one_line(path + 1) : NULL;
	return line ? g_strdup_printf("the two differ in %s", line) : NULL;
}
