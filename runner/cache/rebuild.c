#include "cache/rebuild.h"

#include <errno.h>
#include <unistd.h>

#include "cache/trace.h"
#include "cache/tracer/events.h"
#include "model/plan.h"
#include "sandbox/container.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/listing.h"
#include "util/strings.h"
#include "util/text.h"

/* How much the source has changed, from least to most. */
enum source_change {
	SOURCE_CHANGE_NONE,
	SOURCE_CHANGE_CONTENTS,
	SOURCE_CHANGE_NAMES, /* a file has come or gone, or has another mode */
	SOURCE_CHANGE_UNKNOWN, /* the trace cannot say what depends on it */
};

#define REPLAY_MAKEFILE "replay.mk"

/* Which actions of a traced build another source would change. */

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
	bool alike = was && is && was->st_mode == is->st_mode;

	if ((was && S_ISLNK(was->st_mode)) || (is && S_ISLNK(is->st_mode)))
		return file__same_target(old_path, new_path) &&
				       g_file_test(old_path, G_FILE_TEST_EXISTS) ==
					       g_file_test(new_path, G_FILE_TEST_EXISTS) ?
			       SOURCE_CHANGE_NONE :
			       SOURCE_CHANGE_UNKNOWN;
	if (alike && (!S_ISREG(was->st_mode) || file__same_contents(old_path, new_path)))
		return SOURCE_CHANGE_NONE;
	mark_readers(trace__file(trace, SOURCE_DIR, path));
	if (alike)
		return SOURCE_CHANGE_CONTENTS;
	mark_failed_lookups(trace, path);
	return SOURCE_CHANGE_NAMES;
}

/*
 * Mark the actions that the snapshot in @to makes stale; @trace was of the one in @from. The paths
 * in which those differ are added to @changed.
 */
static enum source_change stale__mark(struct trace *trace, const char *from, const char *to,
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

/* Running a trace's stale actions again, in place and without their Makefiles. */

static char *path_aside(const struct rebuild *rebuild, const char *path)
{
	g_autofree char *name = digest__of(STRV(path));

	return g_build_filename(rebuild->aside, name, NULL);
}

/* A tool such as setup.py decides for itself what is out of date, so it must find nothing. */
static bool set_files_aside(const struct rebuild *rebuild, const struct action *action)
{
	for_each(const struct traced, file, action->writes) {
		const char *below = traced__in_output(file) ?: "";
		const struct stat *st = g_tree_lookup(rebuild->before, below);
		g_autofree char *path = g_strconcat(rebuild->output, below, NULL);
		g_autofree char *aside = path_aside(rebuild, below);

		if (st && !S_ISDIR(st->st_mode) && rename(path, aside))
			return false;
	}
	return true;
}

/*
 * Undo a replay that left the other actions' files alone; @after lists the output. A folder that it
 * has replaced could now be a link to anywhere, so nothing is done in that case.
 */
static bool replay__roll_back(const struct rebuild *rebuild, GTree *after)
{
	for_each_listed(node, rebuild->before) {
		const struct stat *was = g_tree_node_value(node);

		if (S_ISDIR(was->st_mode) &&
		    !stat__same(was, g_tree_lookup(after, g_tree_node_key(node))))
			return false;
	}
	for_each_listed(node, after) {
		g_autofree char *path = g_strconcat(rebuild->output, g_tree_node_key(node), NULL);

		if (!g_tree_lookup(rebuild->before, g_tree_node_key(node)))
			file__remove_tree(path);
	}
	for_each_listed(node, rebuild->before) {
		g_autofree char *path = g_strconcat(rebuild->output, g_tree_node_key(node), NULL);
		g_autofree char *aside = path_aside(rebuild, g_tree_node_key(node));

		if (rename(aside, path) && errno != ENOENT)
			return false;
	}
	return true;
}

static char *script_name(const struct action *action)
{
	return g_strdup_printf("%u.sh", action->index);
}

static void add_rule(GString *rules, const struct action *action)
{
	g_string_append_printf(rules, "all: %u\n%u:", action->index, action->index);
	for_each(const struct traced, file, action->reads) {
		if (file->writer && file->writer->stale && file->writer != action)
			g_string_append_printf(rules, " %u", file->writer->index);
	}
	g_string_append(rules, "\n\tsh $@.sh\n");
}

/* Write REPLAY_MAKEFILE, and what it runs, to the work folder, and set the stale files aside. */
static bool replay__stage(const struct rebuild *rebuild)
{
	g_autoptr(GString) rules = g_string_new("all:\n");
	const char *work = rebuild->work;

	if (!file__make_dir(rebuild->aside, NULL))
		return false;
	for_each(const struct action, action, rebuild->old->actions) {
		g_autofree char *name = script_name(action);

		if (!action->stale)
			continue;
		add_rule(rules, action);
		if (!set_files_aside(rebuild, action) ||
		    !file__put(work, name, action->script, strlen(action->script), NULL))
			return false;
	}
	return file__put(work, REPLAY_MAKEFILE, rules->str, rules->len, NULL);
}

/*
 * Did the replay leave the other actions' files unchanged? Both listings are of the output folder.
 */
static bool replay__left_others_alone(const struct trace *trace, GTree *before, GTree *after)
{
	for_each_listed(node, before) {
		const char *path = g_tree_node_key(node);
		const struct traced *file = trace__file(trace, OUTPUT_DIR, path);

		if (!(file && file->writer && file->writer->stale) &&
		    !stat__same(g_tree_node_value(node), g_tree_lookup(after, path)))
			return false;
	}
	return true;
}

/*
 * Did @again, the replay of @action, write only its own files, and read only files that are certain
 * to be made before it?
 */
static bool replay_is_safe(const struct trace *trace, const struct action *action,
			   const struct action *again)
{
	for_each(const struct traced, touched, again->reads) {
		const struct traced *file = trace__file(trace, touched->path, "");
		const struct action *writer = file ? file->writer : NULL;

		if (writer && writer != action &&
		    (writer->stale || writer->index > action->index) &&
		    !g_ptr_array_find(file->readers, action, NULL))
			return false;
	}
	for_each(const struct traced, touched, again->writes) {
		const struct traced *file = trace__file(trace, touched->path, "");

		if (file && file->writer && file->writer != action)
			return false;
	}
	return again->script && !again->steers && !again->pinned;
}

/* The action of the trace @again that ran the script of @action, or NULL. */
static const struct action *find_replay(const struct trace *again, const struct action *action)
{
	g_autofree char *name = script_name(action);
	const struct traced *script = trace__file(again, WORK_DIR "/", name);

	return script && script->readers->len ? script->readers->pdata[0] : NULL;
}

/*
 * Update @trace from @again, the replay's trace. Returns false if a real make could have given
 * another result: an action made different files, or read one that might not have been made yet.
 */
static bool replay__merge_trace(struct trace *trace, const struct trace *again, GTree *before,
				GTree *after)
{
	if (g_tree_nnodes(before) != g_tree_nnodes(after))
		return false;
	for_each_listed(node, before) {
		if (!g_tree_lookup(after, g_tree_node_key(node)))
			return false;
	}
	for_each(struct action, action, trace->actions) {
		const struct action *like = action->stale ? find_replay(again, action) : NULL;

		if (!action->stale)
			continue;
		if (!like || !replay_is_safe(trace, action, like))
			return false;
		trace__update(trace, action, like);
	}
	return true;
}

/* Running make in an empty folder, where an action that is not stale copies its old files. */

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
 * A file that @action looked for before it was made may be made earlier this time. The offer holds
 * only while it is absent.
 */
static void add_absences(GString *offer, const struct action *action, GHashTable *by_name)
{
	g_auto(GStrv) names = g_strsplit(action->names->str, "/", -1);

	for_each_string(name, names) {
		const GPtrArray *files = g_hash_table_lookup(by_name, name);

		for (unsigned int i = 0; files && i < files->len; i++) {
			const struct traced *file = files->pdata[i];

			if (file->writer->index > action->index)
				add_item(offer, OFFER_ABSENT, traced__in_output(file));
		}
	}
}

/*
 * An offer lets the tracer copy an action's old files instead of running it. Returns NULL if the
 * action leaves no file, because then its output or exit status is what matters.
 */
static GString *make_offer(const struct action *action, GTree *before, GHashTable *by_name)
{
	g_autoptr(GString) offer = g_string_new(NULL);
	bool any = false;

	add_absences(offer, action, by_name);
	for_each(const struct traced, file, action->reads) {
		if (traced__in_output(file) && file->writer != action)
			add_item(offer, OFFER_INPUT, traced__in_output(file));
	}
	for_each(const struct traced, file, action->writes) {
		const struct stat *st = g_tree_lookup(before, traced__in_output(file) ?: "");

		if (st)
			add_item(offer, S_ISDIR(st->st_mode) ? OFFER_FOLDER : OFFER_FILE,
				 traced__in_output(file));
		any |= st && !S_ISDIR(st->st_mode);
	}
	return any ? g_steal_pointer(&offer) : NULL;
}

/* Write an offer to @work for each such action of @old. @before lists the old output folder. */
static bool remake__stage(const struct trace *old, GTree *before, const char *work, GError **error)
{
	g_autoptr(GHashTable) by_name = index_names(old, before);

	for_each(const struct action, action, old->actions) {
		bool fit = !action->stale && action__is_reusable(action) &&
			   g_hash_table_lookup(old->by_key, action->key) == action;
		g_autoptr(GString) offer = fit ? make_offer(action, before, by_name) : NULL;
		g_autofree char *name = g_strconcat(OFFER_PREFIX, action->key, NULL);

		if (offer && !file__put(work, name, offer->str, offer->len, error))
			return false;
	}
	return true;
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

/*
 * Returns false if a restored action of @trace might have behaved differently had it run: it would
 * have found a file that is not in @old, or a new or changed link. @after lists @output.
 */
static bool remake__no_new_inputs(const struct trace *trace, const struct trace *old, GTree *after,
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

/*
 * For a build that finished: returns false if a restored action used a link or folder that is now
 * gone.
 */
static bool remake__no_lost_inputs(const struct trace *trace, GTree *before, GTree *after)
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

#define INCOMPLETE "; warnings of the others are not shown"

void rebuild__clear(struct rebuild *rebuild)
{
	trace__free(rebuild->old);
	trace__free(rebuild->trace);
	g_free(rebuild->command);
	g_clear_pointer(&rebuild->before, g_tree_unref);
}

void rebuild__log(const struct rebuild *rebuild, const char *format, ...)
{
	g_autoptr(GString) line = g_string_new("=== dm: ");
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(line, format, args);
	va_end(args);
	log__line(rebuild->log, g_string_append(line, " ===")->str);
}

/* The project also verifies a build, so any change but one to HEAD needs a container. */
static enum rebuild_way cheapest_way(const struct trace *old, enum source_change source_change,
				     const char *paths, bool trusted)
{
	enum rebuild_way way =
		!*paths || !strcmp(paths, HEAD_FILE) ? REBUILD_NOTHING : REBUILD_REPLAY;

	if (source_change == SOURCE_CHANGE_UNKNOWN)
		return REBUILD_SCRATCH;
	if (source_change == SOURCE_CHANGE_NAMES || !trusted)
		return REBUILD_REMAKE;
	for_each(const struct action, action, old->actions) {
		if (action->stale && !(action->script && action__is_reusable(action)))
			return REBUILD_REMAKE;
		if (action->stale)
			way = REBUILD_REPLAY;
	}
	return way;
}

void rebuild__choose(struct rebuild *rebuild, struct trace *old, bool trusted, const char *from,
		     const char *to)
{
	g_autoptr(GPtrArray) changed = strings__new(NULL);
	enum source_change source_change =
		strcmp(from, to) != 0 ? stale__mark(old, from, to, changed) : SOURCE_CHANGE_NONE;
	g_autofree char *paths = strings__join(changed, ", ");
	g_autofree char *line = text__one_line(paths);

	if (*line)
		rebuild__log(rebuild, "changed since the last build: %s", line);
	rebuild->old = old;
	rebuild->before = listing__new(rebuild->old_output);
	rebuild->way = cheapest_way(old, source_change, paths, trusted);
	if (rebuild->way <= REBUILD_REPLAY && rename(rebuild->old_output, rebuild->output))
		rebuild->way = REBUILD_SCRATCH;
	if (rebuild->way == REBUILD_NOTHING) {
		rebuild__log(rebuild, "the last build stands; its warnings are not shown");
		rebuild->trace = g_steal_pointer(&rebuild->old);
	}
}

/* Neither the number of jobs nor -k changes what a build that passes makes. */
static char *digest_command(const char *const *make)
{
	g_autoptr(GPtrArray) words = strings__new(NULL);

	for_each_string(word, make) {
		if (!g_str_has_prefix(word, "JOBS=") &&
		    !g_strv_contains(STRV("-k", "MAKE=make -k"), word))
			strings__add(words, word);
	}
	return digest__of(strings__strv(words));
}

/* The arguments of make may come from the source. */
static bool stage_replay(const struct rebuild *rebuild)
{
	if (g_strcmp0(rebuild->command, rebuild->old_command) != 0) {
		rebuild__log(rebuild, "the make command is not the last build's");
		return false;
	}
	rebuild__log(rebuild, "only the commands that the change affects are run" INCOMPLETE);
	return replay__stage(rebuild);
}

GPtrArray *rebuild__command(struct rebuild *rebuild, struct sandbox *sandbox,
			    const char *const *make, unsigned int slots)
{
	g_autofree char *problem = NULL;
	g_autoptr(GPtrArray) args = tracing__prepare(sandbox, rebuild->work, &problem);

	rebuild->traced = true;
	text__set(&rebuild->command, digest_command(make));
	if (problem)
		rebuild__log(rebuild, "this build cannot be traced: %s", problem);
	if (rebuild->way == REBUILD_REPLAY) {
		strings__add(args, "make", "-rs", "-C", WORK_DIR, "-f", REPLAY_MAKEFILE);
		strings__printf(args, "-j%u", slots);
		return !problem && stage_replay(rebuild) ? g_steal_pointer(&args) : NULL;
	}
	if (rebuild->way == REBUILD_REMAKE) {
		rebuild__log(
			rebuild,
			"make runs, but skips the commands whose inputs are unchanged" INCOMPLETE);
		/* A command whose offer cannot be written is simply run. */
		remake__stage(rebuild->old, rebuild->before, rebuild->work, NULL);
	}
	strings__extend(args, make);
	return g_steal_pointer(&args);
}

static struct trace *read_events(const struct rebuild *rebuild, GError **error)
{
	g_autofree char *path = tracing__events(rebuild->work);

	return trace__read(path, rebuild->old, error);
}

/* Undo a replay, so that old_output is the old build again. @after lists the output. */
static bool roll_back(const struct rebuild *rebuild, GTree *after)
{
	return replay__left_others_alone(rebuild->old, rebuild->before, after) &&
	       replay__roll_back(rebuild, after) && !rename(rebuild->output, rebuild->old_output);
}

void rebuild__abandon(struct rebuild *rebuild)
{
	g_autoptr(GTree) after =
		rebuild->way == REBUILD_REPLAY ? listing__new(rebuild->output) : NULL;

	if (after && roll_back(rebuild, after))
		file__make_dir(rebuild->output, NULL);
}

/*
 * A replay that fails proves nothing, because only a real make shows which other commands would
 * have run.
 */
static bool confirm_replay(struct rebuild *rebuild, GTree *after, bool passed)
{
	g_autoptr(trace_t) again = passed ? read_events(rebuild, NULL) : NULL;

	if (again && replay__left_others_alone(rebuild->old, rebuild->before, after) &&
	    replay__merge_trace(rebuild->old, again, rebuild->before, after)) {
		rebuild->trace = g_steal_pointer(&rebuild->old);
		return true;
	}
	rebuild__log(rebuild, "those commands were not enough, so the source's own make is run");
	rebuild->way = roll_back(rebuild, after) ? REBUILD_REMAKE : REBUILD_SCRATCH;
	return false;
}

static bool explains(const struct trace *trace, GTree *after, GError **error)
{
	for_each_listed(node, after) {
		const struct traced *file = trace__file(trace, OUTPUT_DIR, g_tree_node_key(node));

		if (!file || !file->writer)
			return bad_input(error, "it has a file that it was not seen to write");
	}
	return true;
}

static bool confirm_make(struct rebuild *rebuild, GTree *after, bool passed)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(trace_t) trace = read_events(rebuild, &error);

	if (trace && !explains(trace, after, &error))
		g_clear_pointer(&trace, trace__free);
	if (rebuild->way == REBUILD_REMAKE &&
	    !(trace &&
	      remake__no_new_inputs(trace, rebuild->old, after, rebuild->output,
				    rebuild->old_output) &&
	      (!passed || remake__no_lost_inputs(trace, rebuild->before, after)))) {
		rebuild__log(rebuild,
			     "what was copied is in doubt, so the build starts from scratch");
		rebuild->way = REBUILD_SCRATCH;
		return false;
	}
	if (error)
		rebuild__log(rebuild, "this build cannot be built on, since %s", error->message);
	rebuild->trace = g_steal_pointer(&trace);
	return true;
}

bool rebuild__confirm(struct rebuild *rebuild, bool passed)
{
	g_autoptr(GTree) after = rebuild->traced ? listing__new(rebuild->output) : NULL;

	if (!after || (rebuild->way == REBUILD_REPLAY ? confirm_replay(rebuild, after, passed) :
							confirm_make(rebuild, after, passed)))
		return true;
	file__remove_tree(rebuild->output);
	file__remove_tree(rebuild->work);
	rebuild->traced = false;
	return false;
}

bool rebuild__is_incremental(const struct rebuild *rebuild)
{
	if (rebuild->way != REBUILD_REMAKE || !rebuild->trace)
		return rebuild->way != REBUILD_SCRATCH;
	for_each(const struct action, action, rebuild->trace->actions) {
		if (action->restored && action->script)
			return true;
	}
	return false;
}

bool rebuild__depends_on(const struct rebuild *rebuild, const char *path)
{
	if (!rebuild->trace || trace__file(rebuild->trace, SOURCE_DIR, path))
		return true;
	for_each(const struct action, action, rebuild->trace->actions) {
		if (action__looked_up(action, path))
			return true;
	}
	return false;
}

static bool has_made_something(const struct action *action)
{
	for_each(const struct traced, file, action->writes) {
		if (traced__in_output(file))
			return action->script && action->passed;
	}
	return false;
}

GStrv rebuild__compiled(const struct rebuild *rebuild)
{
	g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);
	g_autofree const char **list = NULL;

	if (!rebuild->trace)
		return NULL;
	for_each(const struct action, action, rebuild->trace->actions) {
		if (!has_made_something(action))
			continue;
		for_each(struct traced, file, action->reads) {
			if (g_str_has_prefix(file->path, SOURCE_DIR "/") &&
			    g_utf8_validate(file->path, -1, NULL))
				g_hash_table_add(paths, file->path + strlen(SOURCE_DIR "/"));
		}
	}
	list = (const char **)g_hash_table_get_keys_as_array(paths, NULL);
	return g_strdupv((char **)list);
}
