#include "cache/action_cache.h"

#include "cache/cache.h"
#include "cache/compilation.h"
#include "cache/inputs.h"

/* A compilation is compared with at most this many others. */
#define SIMILAR_RECORDS_MAX 16

/* Until it is published, a record is a blob, where no lookup finds it. */
struct new_record {
	const struct action *action;
	char *blob, *name;
};

static void new_record__free(void *data)
{
	g_free(((struct new_record *)data)->blob);
	g_free(((struct new_record *)data)->name);
	g_free(data);
}

/* A new link can lead to any name that was absent, so the source's links are in each key. */
struct action_cache *action_cache__new(const struct cache_scope *scope, struct trace *trace,
				       struct folder *tracer_dir)
{
	struct action_cache *cache = g_new(struct action_cache, 1);
	g_autoptr(GPtrArray) base = strings__new(STRV(scope->key));

	for_each_listed(node, trace->source) {
		if (state__is_link(g_tree_node_value(node)))
			strings__add(base, g_tree_node_key(node), g_tree_node_value(node));
	}
	*cache = (struct action_cache){
		.scope = *scope,
		.base = digest__of(strings__strv(base)),
		.trace = trace,
		.tracer_dir = tracer_dir,
		.words = words__new(),
		.searches = g_hash_table_new_full(NULL, NULL, NULL,
						  (GDestroyNotify)compile_search__free),
		.records = g_ptr_array_new_with_free_func(new_record__free),
	};
	return cache;
}

void action_cache__free(struct action_cache *cache)
{
	if (!cache)
		return;
	g_ptr_array_unref(cache->records);
	g_hash_table_unref(cache->searches);
	words__free(cache->words);
	g_free(cache->base);
	g_free(cache->fault);
	g_free(cache);
}

static void use_entry(struct action *action, const char *name)
{
	for (struct action *part = action; name && part; part = part->command)
		strings__add(part->entries, name);
}

/* Restoring a hit. */

/* The contents of each regular file among @outputs. NULL if any is gone or damaged. */
static GPtrArray *load_outputs(const struct action_cache *cache, GTree *outputs)
{
	g_autoptr(GPtrArray) contents =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

	for_each_listed(node, outputs) {
		const char *blob = state__blob(g_tree_node_value(node));
		GBytes *bytes = disk_cache__get(cache->scope.disk, blob);

		if (blob && !bytes)
			return NULL;
		if (bytes)
			g_ptr_array_add(contents, bytes);
	}
	return g_steal_pointer(&contents);
}

static void set_fault(struct action_cache *cache, const char *name)
{
	if (!cache->fault)
		cache->fault = g_strdup_printf("%s could not be restored from the cache: %s", name,
					       g_strerror(errno));
}

static void write_outputs(struct action_cache *cache, struct action *action, GTree *outputs,
			  const GPtrArray *contents)
{
	unsigned int next = 0;

	for_each_listed(node, outputs) {
		const char *path = g_tree_node_key(node), *state = g_tree_node_value(node);
		g_autofree char *whole = g_strconcat(TRACER_OUTPUT, path, NULL);

		trace__add_event(cache->trace, action, EVENT_CREATE, whole);
		if (!folder__write(cache->trace->output, path, state,
				   state__blob(state) ? contents->pdata[next++] : NULL))
			set_fault(cache, path + 1);
	}
}

/* The record's unused folders that @action has with -I too. */
static GPtrArray *find_common_folders(struct trace *trace, const struct action *action,
				      const struct action_record *record)
{
	GPtrArray *folders = g_ptr_array_new();

	for_each_string(option, record->unused_folders->len ? action->spawn->arguments : NULL) {
		struct traced *folder = option__include_folder(option, trace);

		if (folder && strings__has(record->unused_folders, folder->path))
			g_ptr_array_add(folders, folder);
	}
	return folders;
}

static bool has_equal_inputs(const struct action_cache *cache, const struct action *action,
			     const struct action_record *record)
{
	g_autoptr(GPtrArray) folders = find_common_folders(cache->trace, action, record);
	g_autofree char *digest = NULL;

	if (cache->scope.reuse == REUSE_THIS_RUN &&
	    strcmp(record->run_id, cache->scope.run_id) != 0)
		return false;
	/* The compiler may complain of one that is gone. */
	for_each(const struct traced, folder, folders) {
		g_autofree char *state = trace__state(cache->trace, folder);

		if (!state || !state__is_folder(state))
			return false;
	}
	digest = inputs__digest(record->inputs, cache->trace, action);
	return !g_strcmp0(digest, record->digest);
}

static bool may_hit(const struct action_cache *cache, const struct action *action)
{
	return cache->scope.reuse != REUSE_NOTHING && !cache->trace->void_reason &&
	       !action->uncacheable;
}

/* The inputs of @record are equal. Returns false if one of its blobs is gone. */
static bool restore(struct action_cache *cache, struct action *action,
		    const struct action_record *record)
{
	g_autofree char *printed = g_strdup_printf(PRINTED_FILE, action->number);
	g_autoptr(GPtrArray) folders = find_common_folders(cache->trace, action, record);
	g_autoptr(GPtrArray) contents = load_outputs(cache, record->outputs);

	if (!contents)
		return false;
	inputs__inherit(record->inputs, cache->trace, action);
	for_each(const struct traced, folder, folders)
		trace__add_event(cache->trace, action, EVENT_FOLDER, folder->path);
	write_outputs(cache, action, record->outputs, contents);
	if (*record->printed && !folder__write_text(cache->tracer_dir, printed, record->printed))
		set_fault(cache, printed);
	action->hit = true;
	action->has_tool |= record->has_tool;
	if (!strcmp(record->cell, cache->scope.cell))
		cache->own_hits++;
	else
		cache->other_hits++;
	for_each(const char, entry, record->entries)
		use_entry(action, entry);
	use_entry(action, record->name);
	disk_cache__touch(cache->scope.disk, record->name);
	return true;
}

static bool look_up(struct action_cache *cache, struct action *action)
{
	g_autoptr(GPtrArray) names = disk_cache__list(cache->scope.disk, action->key);

	for_each(const char, name, names) {
		g_autoptr(action_record_t) record = action_record__load(cache->scope.disk, name);

		if (record && has_equal_inputs(cache, action, record) &&
		    restore(cache, action, record))
			return true;
	}
	return false;
}

/* The records under its compile key whose inputs are all equal. */
static GPtrArray *find_similar(struct action_cache *cache, struct action *action)
{
	g_autoptr(GPtrArray) names = disk_cache__list(cache->scope.disk, action->compile_key);
	GPtrArray *records = g_ptr_array_new_with_free_func((GDestroyNotify)action_record__free);

	for (unsigned int i = 0; i < names->len && records->len < SIMILAR_RECORDS_MAX; i++) {
		g_autoptr(action_record_t) record =
			action_record__load(cache->scope.disk, names->pdata[i]);

		if (record && has_equal_inputs(cache, action, record))
			g_ptr_array_add(records, g_steal_pointer(&record));
	}
	return records;
}

/* The build goes on during a task, so the inputs are checked again @after_task. */
static enum answer_kind compare(struct action_cache *cache, struct action *action, bool after_task)
{
	struct compile_search *search = g_hash_table_lookup(cache->searches, action);
	const struct action_record *record = NULL;
	enum answer_kind answer = search ? compile_search__step(search, &record) : ANSWER_RUN;

	if (answer == ANSWER_HIT && after_task &&
	    !(may_hit(cache, action) && has_equal_inputs(cache, action, record)))
		answer = ANSWER_RUN;
	if (answer == ANSWER_HIT && !restore(cache, action, record))
		answer = ANSWER_RUN;
	cache->preprocessor_runs += answer == ANSWER_SPAWN;
	if (answer == ANSWER_HIT || answer == ANSWER_RUN)
		g_hash_table_remove(cache->searches, action);
	return answer;
}

/* An empty file that a shell has made for a tool's stdout or stderr is the tool's output. */
static bool adopt_destination(struct trace *trace, struct action *action, const char *destination)
{
	const struct traced *file = trace__file(trace, destination);

	if (!strcmp(destination, TO_LOG) || !strcmp(destination, TO_NOWHERE))
		return true;
	if (!file || !file->in_output || !action->command ||
	    !g_hash_table_contains(action->command->writes, file))
		return false;
	return trace__add_event(trace, action, EVENT_CREATE, destination);
}

static enum answer_kind start(struct action_cache *cache, struct action *action)
{
	const struct search_scope scope = { cache->scope.disk, cache->trace, cache->tracer_dir,
					    cache->words };
	g_autoptr(GPtrArray) similar = NULL;

	if (action->key || action->hit || !action->spawn ||
	    !adopt_destination(cache->trace, action, action->spawn->words[SPAWN_STDOUT]) ||
	    !adopt_destination(cache->trace, action, action->spawn->words[SPAWN_STDERR]))
		return ANSWER_RUN;
	action->key = action_key__of(cache->base, action);
	if (may_hit(cache, action) && look_up(cache, action)) {
		g_clear_pointer(&action->key, g_free); /* it needs no new record */
		return ANSWER_HIT;
	}
	if (action->is_tool && spawn__is_compilation(action->spawn))
		action->compile_key = action_key__of_compilation(cache->base, action->spawn);
	if (action->compile_key && may_hit(cache, action))
		similar = find_similar(cache, action);
	if (!similar || !similar->len)
		return ANSWER_RUN;
	g_hash_table_insert(cache->searches, action,
			    compile_search__new(&scope, action, g_steal_pointer(&similar)));
	return compare(cache, action, false);
}

/* Recording an action that has passed. */

/* Returns false unless it has left a file, and all that it has left can be stored. */
static bool store_outputs(struct action_cache *cache, struct action *action)
{
	bool any_file = false;

	for_each_key(const struct traced, file, action->writes) {
		if (!file->in_output && !file->removed)
			return false;
	}
	for_each_key(const struct traced, file, action->writes) {
		g_autofree char *state = NULL;

		if (!file->in_output)
			continue;
		state = folder__state(cache->trace->output, file->in_output, cache->scope.disk);
		if (!state)
			return false;
		use_entry(action, state__blob(state));
		any_file |= state__blob(state) != NULL;
		if (*state)
			g_tree_insert(action->outputs, g_strdup(file->in_output),
				      g_steal_pointer(&state));
	}
	return any_file;
}

/* The caller gives the inputs of @record, and for a compile key its two further fields. */
static void add_record(struct action_cache *cache, struct action *action, const char *key,
		       struct action_record *record)
{
	g_autofree char *digest = inputs__digest(record->inputs, cache->trace, action);
	struct new_record new = { .action = action };

	record->cell = (char *)cache->scope.cell;
	record->run_id = (char *)cache->scope.run_id;
	record->printed = action->printed->str;
	record->has_tool = action->has_tool;
	record->digest = digest;
	record->outputs = action->outputs;
	record->entries = action->entries;
	new.blob = digest ? action_record__save(record, cache->scope.disk) : NULL;
	if (!new.blob)
		return;
	new.name = g_strconcat(key, strchr(new.blob, '/'), NULL);
	use_entry(action, new.name);
	array__add_copy(cache->records, new);
}

/* A variant may do without a folder of headers, and then does not make it. */
static void add_compile_record(struct action_cache *cache, struct action *action,
			       const GPtrArray *all_inputs)
{
	g_autoptr(GPtrArray) folders = compilation__unused_folders(action, cache->trace);
	g_autofree char *arguments = g_strjoinv(SEPARATOR, (char **)action->spawn->arguments);
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();

	for_each(char, input, all_inputs) {
		if (*input != INPUT_FOLDER || !strings__has(folders, input + 1))
			g_ptr_array_add(inputs, input);
	}
	add_record(cache, action, action->compile_key,
		   &(struct action_record){
			   .inputs = inputs, .arguments = arguments, .unused_folders = folders });
}

static void end(struct action_cache *cache, struct action *action, const struct question *question)
{
	unsigned int new_entries = cache->scope.disk->new_entries;
	g_autoptr(GPtrArray) inputs = NULL;

	trace__end_action(cache->trace, action, !question->status);
	g_hash_table_remove(cache->searches, action);
	if (action->command && !action->hit)
		action->command->tool_ran = true;
	if (!action->passed || !action->key || action->makes || !store_outputs(cache, action))
		return;
	if (cache->scope.disk->new_entries > new_entries && (action->is_tool || !action->has_tool))
		cache->needed_milliseconds +=
			question->cpu_milliseconds - action->lookup_milliseconds;
	if (action->uncacheable)
		return;
	inputs = inputs__of(action);
	if (action->compile_key && !action->hit)
		add_compile_record(cache, action, inputs);
	add_record(cache, action, action->key, &(struct action_record){ .inputs = inputs });
}

enum answer_kind action_cache__answer(struct action_cache *cache, const struct question *question)
{
	struct action *action = trace__action(cache->trace, question->action);

	if (!action || action->ended_at)
		return ANSWER_RUN;
	if (question->kind == QUESTION_START)
		return start(cache, action);
	if (question->kind == QUESTION_DONE) {
		action->lookup_milliseconds = question->cpu_milliseconds;
		return compare(cache, action, true);
	}
	end(cache, action, question);
	/* A shell may become its last program. */
	if (action->command && action->command->pid == action->pid && !action->command->ended_at)
		end(cache, action->command, question);
	return ANSWER_RUN;
}

void action_cache__check_outputs(struct action_cache *cache)
{
	for_each(struct action, action, cache->trace->actions) {
		if (action->command)
			continue;
		for_each_listed(node, action->outputs) {
			g_autofree char *path =
				g_strconcat(TRACER_OUTPUT, g_tree_node_key(node), NULL);
			const struct traced *file = trace__file(cache->trace, path);
			g_autofree char *state =
				folder__state(cache->trace->output, file->in_output, NULL);

			if (file->changed_at > action->ended_at || file->is_folder ||
			    !g_strcmp0(state, g_tree_node_value(node)))
				continue;
			trace__add_event(cache->trace, action, EVENT_UNKNOWN,
					 "has a file that changed after it had ended");
			for_each(struct action, reader, file->readers)
				reader->uncacheable = true;
		}
	}
}

void action_cache__publish(struct action_cache *cache)
{
	for_each(const struct new_record, record, cache->records) {
		if (!record->action->uncacheable && !cache->trace->void_reason)
			disk_cache__move(cache->scope.disk, record->blob, record->name);
	}
	g_ptr_array_set_size(cache->records, 0);
}
