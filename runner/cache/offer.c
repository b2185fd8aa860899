#include "cache/offer.h"

#include "cache/tracer/events.h"
#include "sandbox/container.h"
#include "util/file.h"
#include "util/listing.h"

/* The output folder from which files are offered. */
struct stock {
	GTree *listing;
	GHashTable *by_name; /* see index_names() */
};

static void add_item(GString *offer, enum offer_item item, const char *path)
{
	g_string_append_printf(offer, "%c%s", item, path);
	g_string_append_c(offer, '\0');
}

/* Map each base name, prefixed with OUTPUT_MARK, to the files of @before that have it. */
static GHashTable *index_names(const struct trace *old, GTree *before)
{
	GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						    (GDestroyNotify)g_ptr_array_unref);

	for_each_listed(node, before) {
		struct traced *file = trace__file(old, OUTPUT_DIR, g_tree_node_key(node));
		g_autofree char *name =
			g_strconcat(OUTPUT_MARK, strrchr(g_tree_node_key(node), '/') + 1, NULL);

		if (!g_hash_table_contains(by_name, name))
			g_hash_table_insert(by_name, g_strdup(name), g_ptr_array_new());
		if (file && file->writer)
			g_ptr_array_add(g_hash_table_lookup(by_name, name), file);
	}
	return by_name;
}

/*
 * Of the files whose names @action sought, add as OFFER_ABSENT those that were made after it, or as
 * OFFER_PRESENT the folders that were made before.
 */
static void add_sought(GString *offer, enum offer_item item, const struct action *action,
		       const struct stock *stock)
{
	g_auto(GStrv) names = g_strsplit(action->names->str, "/", -1);

	for_each_string(name, names) {
		const GPtrArray *files = g_hash_table_lookup(stock->by_name, name);

		for (unsigned int i = 0; files && i < files->len; i++) {
			const struct traced *file = files->pdata[i];
			const char *path = traced__in_output(file);
			const struct stat *st = g_tree_lookup(stock->listing, path);
			bool matters = item == OFFER_ABSENT ? file->writer->index > action->index :
							      file->writer->index < action->index &&
								      S_ISDIR(st->st_mode);

			if (matters && action__sought_in_output(action, file->path))
				add_item(offer, item, path);
		}
	}
}

/* A file that @action looked for before it was made may be made earlier this time. */
static void add_conditions(GString *offer, const struct action *action, const struct stock *stock)
{
	add_sought(offer, OFFER_ABSENT, action, stock);
	for_each(const struct traced, file, action->reads) {
		if (traced__in_output(file) && file->writer != action)
			add_item(offer, OFFER_INPUT, traced__in_output(file));
	}
}

/* Returns false if @action leaves no file, because then its output or exit status is what matters.
 */
static bool add_files(GString *offer, const struct action *action, const struct stock *stock)
{
	bool any = false;

	for_each(const struct traced, file, action->writes) {
		const struct stat *st =
			g_tree_lookup(stock->listing, traced__in_output(file) ?: "");

		if (st)
			add_item(offer, S_ISDIR(st->st_mode) ? OFFER_FOLDER : OFFER_FILE,
				 traced__in_output(file));
		any |= st && !S_ISDIR(st->st_mode);
	}
	return any;
}

/* A command whose offer cannot be written is simply run. */
static void put_offer(const char *work, const char *prefix, const char *key, const GString *offer)
{
	g_autofree char *name = g_strconcat(prefix, key, NULL);

	file__put(work, name, offer->str, offer->len, NULL);
}

void offers__stage_old(const struct trace *old, GTree *before, const char *work)
{
	g_autoptr(GHashTable) by_name = index_names(old, before);
	const struct stock stock = { before, by_name };

	for_each(const struct action, action, old->actions) {
		g_autoptr(GString) offer = g_string_new(NULL);

		if (action->stale || !action__is_reusable(action) ||
		    g_hash_table_lookup(old->by_key, action->key) != action)
			continue;
		add_conditions(offer, action, &stock);
		if (add_files(offer, action, &stock))
			put_offer(work, OFFER_PREFIX, action->key, offer);
	}
}

/* Sources in C, and data, are never run as they are. A program made from them is looked at. */
static bool may_be_run(const struct traced *file)
{
	return !g_str_has_prefix(file->path, WORK_DIR "/") &&
	       !g_strv_contains(STRV(".c", ".h", ".cpp", ".S", ".o", ".a", ".l", ".y", ".json"),
				strrchr(file->path, '.') ?: "");
}

/*
 * A folder of headers that the donor lacks must be lacking here too. donor__doubt() would find that
 * out, but only after the whole build. An account has such a folder if the donor had a donor.
 */
static void add_absent_includes(GString *offer, const char *account, const struct stock *stock)
{
	g_auto(GStrv) words = g_strsplit(account, "\n", -1);

	for_each_string(word, words) {
		g_autofree char *folder = g_str_has_prefix(word, "-I" OUTPUT_DIR "/") ?
						  g_canonicalize_filename(word + 2, NULL) :
						  NULL;

		if (folder && g_str_has_prefix(folder, OUTPUT_DIR "/") &&
		    !g_tree_lookup(stock->listing, folder + strlen(OUTPUT_DIR)))
			add_item(offer, OFFER_ABSENT, folder + strlen(OUTPUT_DIR));
	}
}

/* The rest of its action, such as kbuild's fixdep, is left to run. */
static bool offer_compilation(GString *offer, const struct action *action,
			      const struct stock *stock)
{
	if (!action->object || !traced__in_output(action->object))
		return false;
	add_item(offer, OFFER_COMMAND, action->account);
	add_absent_includes(offer, action->account, stock);
	add_conditions(offer, action, stock);
	add_item(offer, OFFER_FILE, traced__in_output(action->object));
	return true;
}

static bool offer_command(GString *offer, const struct action *action, const struct stock *stock)
{
	add_item(offer, OFFER_COMMAND, action->script);
	for_each(const struct traced, file, action->reads) {
		if (file->writer != action && may_be_run(file))
			add_item(offer, OFFER_SCRIPT, file->path);
	}
	add_sought(offer, OFFER_PRESENT, action, stock);
	add_conditions(offer, action, stock);
	if (!add_files(offer, action, stock))
		return false;
	add_item(offer, OFFER_PRINT, action->printed->str);
	return true;
}

void offers__stage_donor(const struct trace *donor, GTree *listing, const char *work)
{
	g_autoptr(GHashTable) by_name = index_names(donor, listing);
	const struct stock stock = { listing, by_name };

	for_each(const struct action, action, donor->actions) {
		g_autoptr(GString) offer = g_string_new(NULL);

		if (action->stale || action->private || !action->script || !action->share_key ||
		    !action__is_reusable(action) ||
		    g_hash_table_lookup(donor->by_share_key, action->share_key) != action)
			continue;
		if ((action->account ? offer_compilation : offer_command)(offer, action, &stock))
			put_offer(work, DONOR_OFFER_PREFIX, action->share_key, offer);
	}
}

/* Is @file new, and was it made before a restored action that had failed to find it? */
static bool would_be_found(const struct trace *trace, const struct trace *old,
			   const struct traced *file)
{
	const struct traced *known = trace__file(old, file->path, "");

	if (known && known->writer)
		return false;
	for (unsigned int i = file->writer->index + 1; i < trace->actions->len; i++) {
		const struct action *action = trace->actions->pdata[i];

		if (action->restored && action__sought_in_output(action, file->path))
			return true;
	}
	return false;
}

bool offers__no_new_inputs(const struct trace *trace, const struct trace *old, GTree *after,
			   const char *output, const char *old_output)
{
	for_each_listed(node, after) {
		const char *path = g_tree_node_key(node);
		g_autofree char *new_path = g_strconcat(output, path, NULL);
		g_autofree char *old_path = g_strconcat(old_output, path, NULL);

		if (!file__same_target(old_path, new_path) ||
		    would_be_found(trace, old, trace__file(trace, OUTPUT_DIR, path)))
			return false;
	}
	return true;
}

bool offers__no_lost_inputs(const struct trace *trace, GTree *before, GTree *after)
{
	for_each_listed(node, before) {
		const struct stat *st = g_tree_node_value(node);
		const char *path = g_tree_node_key(node);

		if (S_ISREG(st->st_mode) || g_tree_lookup(after, path))
			continue;
		for_each(const struct action, action, trace->actions) {
			if (action->restored &&
			    (S_ISLNK(st->st_mode) || action__looked_up(action, path)))
				return false;
		}
	}
	return true;
}
