#include "cache/replay.h"

#define MAKEFILE "replay.mk"
#define UNCHANGED_LOG "unchanged.log"

/* A command of the last build. */
struct replay_step {
	struct build_command *command;
	unsigned int index;
	bool stale;
	bool edited; /* it read a changed C file, and so is the likeliest to fail */
};

struct replay {
	GPtrArray *commands;
	struct replay_step *steps; /* by the same index */
	GTree *output;
	GHashTable *writers; /* by path: its step */
	GHashTable *left_in_cache; /* the paths that the build has, but its folder does not */
};

#define for_each_step(step, replay)                      \
	for (struct replay_step *step = (replay)->steps; \
	     step < (replay)->steps + (replay)->commands->len; step++)

void replay__free(struct replay *replay)
{
	if (!replay)
		return;
	g_hash_table_unref(replay->writers);
	g_hash_table_unref(replay->left_in_cache);
	g_tree_unref(replay->output);
	g_free(replay->steps);
	g_ptr_array_unref(replay->commands);
	g_free(replay);
}

/* Returns whether there are more stale steps than before. */
static bool mark_stale(struct replay *replay, GHashTable *dirty)
{
	bool more = false;

	for_each_step(step, replay) {
		if (step->stale)
			continue;
		for_each(const char, path, step->command->reads) {
			if (!g_hash_table_contains(dirty, path))
				continue;
			more = step->stale = true;
			step->edited |= g_str_has_prefix(path, TRACER_SOURCE) &&
					g_str_has_suffix(path, ".c");
		}
		for (unsigned int i = 0; step->stale && i < step->command->writes->len; i++)
			g_hash_table_add(dirty, g_strdup(step->command->writes->pdata[i]));
	}
	return more;
}

static bool is_possible(const struct replay *replay)
{
	for_each_step(step, replay) {
		if (step->stale && !(step->command->replayable && step->command->passed))
			return false;
	}
	for_each_listed(node, replay->output) {
		g_autofree char *path = g_strconcat(TRACER_OUTPUT, g_tree_node_key(node), NULL);

		if (!g_hash_table_contains(replay->writers, path))
			return false;
	}
	return true;
}

struct replay *replay__plan(GPtrArray *commands, GTree *output, const GPtrArray *changed)
{
	g_autoptr(GHashTable) dirty = string_table__new(NULL);
	struct replay *replay = g_new(struct replay, 1);

	*replay = (struct replay){
		.commands = commands,
		.steps = g_new0(struct replay_step, commands->len + 1),
		.output = output,
		.left_in_cache = string_table__new(NULL),
		.writers = g_hash_table_new(g_str_hash, g_str_equal),
	};
	for_each_step(step, replay) {
		step->index = step - replay->steps;
		step->command = commands->pdata[step->index];
		for_each(char, path, step->command->writes)
			g_hash_table_insert(replay->writers, path, step);
	}
	for_each(const char, path, changed)
		g_hash_table_add(dirty, g_strconcat(TRACER_SOURCE, path, NULL));
	while (mark_stale(replay, dirty))
		continue;
	if (is_possible(replay))
		return replay;
	replay__free(replay);
	return NULL;
}

/* Add to the set @paths what the stale steps, or else the others, have read of the output. */
static void add_reads(GHashTable *paths, const struct replay *replay, bool stale)
{
	for_each_step(step, replay) {
		for_each(char, path, step->command->reads) {
			if (step->stale == stale && g_str_has_prefix(path, TRACER_OUTPUT))
				g_hash_table_add(paths, path);
		}
	}
}

/* A check opens the BPF programs. */
static bool is_object(const char *path)
{
	return (g_str_has_suffix(path, ".o") && !g_str_has_suffix(path, ".bpf.o")) ||
	       g_str_has_suffix(path, ".a");
}

/* These are most of perf's output, and to restore them takes longer than to compile a file. */
void replay__spare_intermediates(struct replay *replay)
{
	g_autoptr(GHashTable) needed = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) used = g_hash_table_new(g_str_hash, g_str_equal);

	add_reads(needed, replay, true);
	add_reads(used, replay, false);
	for_each_listed(node, replay->output) {
		g_autofree char *path = g_strconcat(TRACER_OUTPUT, g_tree_node_key(node), NULL);
		g_autofree char *listing = g_strndup(path, strrchr(path, '/') + 1 - path);
		const struct replay_step *writer = g_hash_table_lookup(replay->writers, path);

		if (!state__blob(g_tree_node_value(node)) || writer->stale ||
		    g_hash_table_contains(needed, path) || g_hash_table_contains(needed, listing))
			continue;
		if (g_str_has_suffix(path, ".cmd") || g_str_has_suffix(path, ".d") ||
		    (is_object(path) && g_hash_table_contains(used, path)))
			g_hash_table_add(replay->left_in_cache, g_steal_pointer(&path));
	}
}

void replay__complete_manifest(const struct replay *replay, GTree *manifest)
{
	for_each_key(const char, path, replay->left_in_cache) {
		const char *name = path + strlen(TRACER_OUTPUT);

		g_tree_insert(manifest, g_strdup(name),
			      g_strdup(g_tree_lookup(replay->output, name)));
	}
}

/* The tracer creates the target as it starts the command, so that a second make leaves it out. */
static void add_rule(GString *rules, const struct replay *replay, const struct replay_step *step)
{
	g_string_append_printf(rules, "%s: %u\n%u: |", step->edited ? "edited" : "others",
			       step->index, step->index);
	for_each(const char, path, step->command->reads) {
		const struct replay_step *writer = g_hash_table_lookup(replay->writers, path);

		if (writer && writer->stale && writer != step)
			g_string_append_printf(rules, " %u", writer->index);
	}
	g_string_append(rules, "\n\t" TRACER_PROGRAM " " TRACER_DIR "/$@.spawn $@\n");
}

bool replay__stage(const struct replay *replay, const struct disk_cache *disk,
		   struct folder *output, struct folder *tracer_dir, GPtrArray *words,
		   unsigned int jobs, bool to_prove_failure)
{
	g_autoptr(GString) rules = g_string_new("all: edited others\nedited others:\n");
	g_autoptr(GString) log = g_string_new(NULL);
	g_autoptr(GHashTable) left_out = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *make =
		g_strdup_printf("make -rs -j%u -C " TRACER_DIR " -f " MAKEFILE, jobs);

	for_each_step(step, replay) {
		g_autofree char *name =
			step->stale ? g_strdup_printf("%u.spawn", step->index) : NULL;

		if (!step->stale) {
			g_string_append(log, step->command->printed);
			continue;
		}
		add_rule(rules, replay, step);
		for_each(char, path, step->command->writes)
			g_hash_table_add(left_out, path + strlen(TRACER_OUTPUT));
		if (!folder__write_text(tracer_dir, name, step->command->spawn))
			return false;
	}
	for_each_key(char, path, replay->left_in_cache)
		g_hash_table_add(left_out, path + strlen(TRACER_OUTPUT));
	if (log->len && log->str[log->len - 1] != '\n')
		g_string_append_c(log, '\n');
	strings__add(words, "sh", "-c");
	strings__printf(words, "cat " TRACER_DIR "/" UNCHANGED_LOG "; %s || { %s %s; exit 2; }",
			make, to_prove_failure ? make : ":", "-i >/dev/null 2>&1");
	return folder__write_text(tracer_dir, MAKEFILE, rules->str) &&
	       folder__write_text(tracer_dir, UNCHANGED_LOG, log->str) &&
	       folder__restore(output, disk, replay->output, left_out);
}

bool replay__can_prove_failure(const struct replay *replay, const char *binary)
{
	for_each_key(const char, path, replay->writers) {
		if (!g_str_has_prefix(path, TRACER_OUTPUT "/"))
			return false;
	}
	return g_tree_lookup(replay->output, binary);
}

/* Does no other command make @path, or did @step read it in the last build too? */
static bool is_known_input(const struct replay *replay, const struct replay_step *step,
			   const char *path)
{
	const struct replay_step *writer = g_hash_table_lookup(replay->writers, path);

	return !writer || writer == step || build_command__has_read(step->command, path);
}

/* Would @path have been there for @step under make, and was it there in the replay? */
static bool was_made_before(const struct replay *replay, const struct replay_step *step,
			    const char *path)
{
	const struct replay_step *writer = g_hash_table_lookup(replay->writers, path);

	return is_known_input(replay, step, path) ||
	       (!writer->stale && writer->index < step->index &&
		!g_hash_table_contains(replay->left_in_cache, path));
}

/* A file in the folder of @listing that might not have been there under make, or NULL. */
static const char *find_listed_early(const struct replay *replay, const struct replay_step *step,
				     const struct traced *listing)
{
	for_each_key(const char, path, replay->writers) {
		if (g_str_has_prefix(path, listing->path) &&
		    !strchr(path + strlen(listing->path), '/') &&
		    !was_made_before(replay, step, path))
			return path;
	}
	return NULL;
}

/*
 * A path at which @action, which ran @step again, might have found something else under make; or
 * NULL. A compiler looks at each -I folder, whether or not make has made it by then, but only the
 * files in it count. Only make's rules show whether it is safe to read a further generated file.
 */
static const char *find_out_of_order(const struct replay *replay, const struct replay_step *step,
				     struct trace *trace, const struct action *action,
				     const GPtrArray *not_restored)
{
	for_each_key(const struct traced, file, action->reads) {
		if (file->in_source || (file->is_folder && action->has_tool))
			continue;
		if (!(file->is_folder ? was_made_before : is_known_input)(replay, step, file->path))
			return file->path;
		if (traced__is_listing(file) && find_listed_early(replay, step, file))
			return find_listed_early(replay, step, file);
	}
	for_each(const char, path, not_restored) {
		const struct replay_step *writer = g_hash_table_lookup(replay->writers, path);

		if (writer->index < step->index && !build_command__has_read(step->command, path) &&
		    action__sought(action, trace__file(trace, path)))
			return path;
	}
	return NULL;
}

/* The files of the last build that a replay starts without. */
static GPtrArray *find_not_restored(const struct replay *replay)
{
	GPtrArray *paths = g_ptr_array_new();

	for_each_key(char, path, replay->writers) {
		const struct replay_step *writer = g_hash_table_lookup(replay->writers, path);

		if (writer->stale || !g_str_has_prefix(path, TRACER_OUTPUT "/") ||
		    g_hash_table_contains(replay->left_in_cache, path))
			g_ptr_array_add(paths, path);
	}
	return paths;
}

/* Take from @actions the one that ran @step. @spawns has the text of each. */
static const struct action *take_action(GPtrArray *actions, GPtrArray *spawns,
					const struct replay_step *step)
{
	unsigned int index;

	if (!g_ptr_array_find_with_equal_func(spawns, step->command->spawn, g_str_equal, &index))
		return NULL;
	g_ptr_array_remove_index(spawns, index);
	return g_ptr_array_steal_index(actions, index);
}

/* Why @again, which is @action, might not be what make would have had for @step; or NULL. */
static char *find_doubt(const struct replay *replay, const struct replay_step *step,
			struct trace *trace, const struct action *action,
			const struct build_command *again, const GPtrArray *not_restored)
{
	const char *made = strings__strv(step->command->writes)[0] ?: "no file";
	const char *path = find_out_of_order(replay, step, trace, action, not_restored);

	if (path)
		return g_strdup_printf("the command for %s may need make to order it with %s", made,
				       path);
	if (!again->replayable)
		return g_strdup_printf("the command for %s now shares a file with another", made);
	if (again->passed &&
	    !g_strv_equal(strings__strv(again->writes), strings__strv(step->command->writes)))
		return g_strdup_printf("the command for %s has made other files than before", made);
	return NULL;
}

/* After a failure, the commands that were not reached are left as they were. */
GPtrArray *replay__confirm(struct replay *replay, struct trace *trace, char **doubt)
{
	g_autoptr(GPtrArray) not_restored = find_not_restored(replay);
	g_autoptr(GPtrArray) replaced = g_ptr_array_new_with_free_func(build_command__free);
	g_autoptr(GPtrArray) actions = g_ptr_array_new();
	g_autoptr(GPtrArray) spawns = strings__new(NULL);
	bool failed = false, missed = false;

	for_each(struct action, action, trace->actions) {
		if (action->command || !action->spawn)
			continue;
		g_ptr_array_add(actions, action);
		g_ptr_array_add(spawns, spawn__text(action->spawn));
	}
	for_each_step(step, replay) {
		const struct action *action =
			step->stale ? take_action(actions, spawns, step) : NULL;
		struct build_command *again = action ? build_command__new(trace, action) : NULL;

		missed |= step->stale && !action;
		if (!action)
			continue;
		failed |= !action->passed;
		g_ptr_array_add(replaced, step->command);
		replay->commands->pdata[step->index] = again;
		*doubt = find_doubt(replay, step, trace, action, again, not_restored);
		if (*doubt)
			return NULL;
	}
	if (missed && !failed)
		*doubt = g_strdup("a command did not start as it had before");
	return *doubt ? NULL : g_ptr_array_ref(replay->commands);
}
