#include "cache/donor.h"

#include "cache/stale.h"
#include "sandbox/container.h"
#include "util/file.h"
#include "util/listing.h"
#include "util/process.h"
#include "util/strings.h"
#include "util/text.h"

/* A link has the donor's older time, for which a make in "dm shell" would make the file again. */
#define LINKED_BYTES_LEAST (1 << 20)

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
	g_autofree char *whole = g_strconcat(OUTPUT_DIR, path, NULL);
	const struct traced *file = trace__file(trace, whole, "");
	unsigned int first = file && file->writer ? file->writer->index + 1 : 0;

	for (unsigned int i = first; i < trace->actions->len; i++) {
		const struct action *action = trace->actions->pdata[i];

		if (action->shared && action__sought_in_output(action, whole))
			return true;
	}
	return false;
}

/* Is @path a link to a regular file of the output? @after lists that. */
static bool leads_to_file(const char *output, GTree *after, const char *path)
{
	g_autofree char *link = g_strconcat(output, path, NULL);
	g_autofree char *target = g_file_read_link(link, NULL);
	g_autofree char *folder = g_strconcat(OUTPUT_DIR, path, "/..", NULL);
	g_autofree char *found = target ? g_canonicalize_filename(target, folder) : NULL;
	const struct stat *st = found && g_str_has_prefix(found, OUTPUT_DIR "/") ?
					g_tree_lookup(after, found + strlen(OUTPUT_DIR)) :
					NULL;

	return st && S_ISREG(st->st_mode);
}

/*
 * Could @path of the borrower's output have misled an action that took the donor's files? A link to
 * a folder could, for any name below it. A link that only the donor has could not: whatever went
 * through it has it among the inputs of its offer, which must be there.
 */
static bool may_mislead(const struct donor *donor, const struct trace *trace, const char *output,
			GTree *after, const char *path)
{
	g_autofree char *ours = g_strconcat(output, path, NULL);
	g_autofree char *theirs = g_strconcat(donor->output, path, NULL);
	const struct stat *own = g_tree_lookup(after, path),
			  *other = g_tree_lookup(donor->listing, path);

	if (other)
		return (S_ISLNK(own->st_mode) || S_ISLNK(other->st_mode)) &&
		       !file__same_target(ours, theirs);
	return (S_ISLNK(own->st_mode) && !leads_to_file(output, after, path)) ||
	       would_be_found(trace, path);
}

char *donor__doubt(const struct donor *donor, const struct trace *trace, const char *output,
		   GTree *after)
{
	if (!is_unchanged(donor))
		return g_strdup("that build has changed");
	for_each_listed(node, after) {
		const char *path = g_tree_node_key(node);
		g_autofree char *line = may_mislead(donor, trace, output, after, path) ?
						text__one_line(path + 1) :
						NULL;

		if (line)
			return g_strconcat("the two differ in ", line, NULL);
	}
	return NULL;
}

/* Tools replace an object or an archive, where they might write over any other file. */
void donor__link_objects(const struct donor *donor, const char *output)
{
	listing__link_equal(output, donor->output, "*.[oa]", LINKED_BYTES_LEAST);
}
