#include "cache/rebuild.h"

#include <errno.h>
#include <unistd.h>

#include "cache/offer.h"
#include "cache/stale.h"
#include "model/plan.h"
#include "sandbox/container.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/listing.h"
#include "util/strings.h"
#include "util/text.h"

#define REPLAY_MAKEFILE "replay.mk"

/* Is it a command of a recipe, rather than a make, a $(shell) or a feature test? */
static bool is_recipe(const struct action *action)
{
	return action->script && !action->silent;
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
	g_string_append_printf(rules, "%s: %u\n%u:", action->edited ? "edited" : "others",
			       action->index, action->index);
	for_each(const struct traced, file, action->reads) {
		if (file->writer && file->writer->stale && file->writer != action)
			g_string_append_printf(rules, " %u", file->writer->index);
	}
	g_string_append(rules, "\n\tsh $@.sh\n");
}

/* Write REPLAY_MAKEFILE, and what it runs, to the work folder, and set the stale files aside. */
static bool replay__stage(const struct rebuild *rebuild)
{
	g_autoptr(GString) rules = g_string_new("all: edited others\nedited others:\n");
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
	return is_recipe(again) && !again->steers && !again->pinned;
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

#define UNTRACED "this build cannot be traced: "
#define INCOMPLETE "; warnings of the others are not shown"

void rebuild__clear(struct rebuild *rebuild)
{
	trace__free(rebuild->old);
	trace__free(rebuild->trace);
	donor__free(rebuild->donor);
	g_free(rebuild->command);
	g_free(rebuild->no_reuse);
	g_clear_pointer(&rebuild->before, g_tree_unref);
	g_clear_pointer(&rebuild->changed, g_ptr_array_unref);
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

void rebuild__refuse_reuse(struct rebuild *rebuild, const char *format, ...)
{
	g_autofree char *reason = NULL;
	va_list args;

	va_start(args, format);
	reason = g_strdup_vprintf(format, args);
	va_end(args);
	text__set(&rebuild->no_reuse, text__one_line(reason));
	rebuild__log(rebuild, "%s", rebuild->no_reuse);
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
		if (action->stale && !(is_recipe(action) && action__is_reusable(action)))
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
	rebuild->changed = g_ptr_array_ref(changed);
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
static void note_command(struct rebuild *rebuild, const char *const *make)
{
	g_autoptr(GPtrArray) words = strings__new(NULL);

	for_each_string(word, make) {
		if (!g_str_has_prefix(word, "JOBS=") &&
		    !g_strv_contains(STRV("-k", "MAKE=make -k"), word))
			strings__add(words, word);
	}
	text__set(&rebuild->command, digest__of(strings__strv(words)));
	rebuild->arguments = words->len;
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
	g_autoptr(GPtrArray) args = tracing__prepare(sandbox, rebuild->work, slots, &problem);

	note_command(rebuild, make);
	if (!args) {
		rebuild__refuse_reuse(rebuild, UNTRACED "%s", problem);
		rebuild->unaided = true;
		return rebuild->way == REBUILD_REPLAY ? NULL : strings__new(make);
	}
	rebuild->traced = true;
	if (rebuild->donor)
		offers__stage_donor(rebuild->donor->trace, rebuild->donor->listing, rebuild->work);
	if (rebuild->way == REBUILD_REPLAY) {
		strings__add(args, "make", "-rs", "-C", WORK_DIR, "-f", REPLAY_MAKEFILE);
		strings__printf(args, "-j%u", slots);
		return stage_replay(rebuild) ? g_steal_pointer(&args) : NULL;
	}
	if (rebuild->way == REBUILD_REMAKE) {
		rebuild__log(
			rebuild,
			"make runs, but skips the commands whose inputs are unchanged" INCOMPLETE);
		offers__stage_old(rebuild->old, rebuild->before, rebuild->work);
	}
	strings__extend(args, make);
	return g_steal_pointer(&args);
}

static struct trace *read_events(const struct rebuild *rebuild, GError **error)
{
	g_autofree char *path = tracing__events(rebuild->work);

	return trace__read(path, rebuild->old, rebuild->donor ? rebuild->donor->trace : NULL,
			   error);
}

/* Does all hold that the actions of @trace took from the donor? If not, the donor is dropped. */
static bool confirm_sharing(struct rebuild *rebuild, const struct trace *trace, GTree *after)
{
	g_autofree char *doubt = NULL;

	rebuild->shared = 0;
	if (!rebuild->donor)
		return true;
	for (unsigned int i = 0; trace && i < trace->actions->len; i++)
		rebuild->shared += ((const struct action *)trace->actions->pdata[i])->shared;
	if (trace && !rebuild->shared)
		return true;
	doubt = trace ? donor__doubt(rebuild->donor, trace, rebuild->output, after) :
			g_strdup("the trace is incomplete");
	if (!doubt) {
		rebuild__log(rebuild, "%u commands took their files from the build of %s",
			     rebuild->shared, rebuild->donor->cell);
		return true;
	}
	rebuild__log(rebuild, "what was taken from %s is in doubt, so it is made here: %s",
		     rebuild->donor->cell, doubt);
	g_clear_pointer(&rebuild->donor, donor__free);
	return false;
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

	if (again && confirm_sharing(rebuild, again, after) &&
	    replay__left_others_alone(rebuild->old, rebuild->before, after) &&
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
	g_autofree char *times = tracing__times(rebuild->work);

	if (trace && !explains(trace, after, &error))
		g_clear_pointer(&trace, trace__free);
	if (!confirm_sharing(rebuild, trace, after))
		return false;
	if (rebuild->way == REBUILD_REMAKE &&
	    !(trace &&
	      offers__no_new_inputs(trace, rebuild->old, after, rebuild->output,
				    rebuild->old_output) &&
	      (!passed || offers__no_lost_inputs(trace, rebuild->before, after)))) {
		rebuild__log(rebuild,
			     "what was copied is in doubt, so the build starts from scratch");
		rebuild->way = REBUILD_SCRATCH;
		return false;
	}
	if (error)
		rebuild__refuse_reuse(rebuild, NOT_BUILT_ON "%s", error->message);
	if (times)
		rebuild__log(rebuild, "%s", times);
	rebuild->trace = g_steal_pointer(&trace);
	return true;
}

static void clear_folders(struct rebuild *rebuild)
{
	file__remove_tree(rebuild->output);
	file__remove_tree(rebuild->work);
	rebuild->traced = false;
	rebuild->shared = 0;
}

bool rebuild__confirm(struct rebuild *rebuild, bool passed)
{
	g_autofree char *not_loaded = NULL;
	g_autoptr(GTree) after = NULL;

	if (rebuild->traced)
		not_loaded = tracing__not_loaded(rebuild->work);
	if (not_loaded) {
		rebuild__refuse_reuse(rebuild, UNTRACED "%s", not_loaded);
		rebuild__log(rebuild, "that may have changed its result, so it is made again");
		rebuild->unaided = true;
	}
	if (not_loaded || (rebuild->unaided && rebuild->way == REBUILD_REPLAY)) {
		rebuild__abandon(rebuild);
		rebuild__start_again(rebuild);
		return false;
	}
	if (rebuild->unaided)
		rebuild->way = REBUILD_SCRATCH;
	if (!rebuild->traced)
		return true;
	after = listing__new(rebuild->output);
	if (rebuild->way == REBUILD_REPLAY ? confirm_replay(rebuild, after, passed) :
					     confirm_make(rebuild, after, passed))
		return true;
	clear_folders(rebuild);
	return false;
}

void rebuild__start_again(struct rebuild *rebuild)
{
	g_clear_pointer(&rebuild->donor, donor__free);
	g_clear_pointer(&rebuild->trace, trace__free);
	rebuild->way = REBUILD_SCRATCH;
	clear_folders(rebuild);
}

unsigned int rebuild__stale_actions(const struct rebuild *rebuild)
{
	const struct trace *old = rebuild->old ?: rebuild->trace; /* which a replay has updated */
	unsigned int count = 0;

	for_each(const struct action, action, old->actions)
		count += action->stale;
	return count;
}

bool rebuild__is_incremental(const struct rebuild *rebuild)
{
	if (rebuild->way != REBUILD_REMAKE || !rebuild->trace)
		return rebuild->way != REBUILD_SCRATCH;
	for_each(const struct action, action, rebuild->trace->actions) {
		if (action->restored && is_recipe(action))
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
