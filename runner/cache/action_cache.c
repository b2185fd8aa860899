#include "cache/action_cache.h"

#include <errno.h>

#include "cache/action_key.h"
#include "cache/cache.h"
#include "cache/inputs.h"
#include "util/digest.h"
#include "util/listing.h"
#include "util/strings.h"

/* A record is a list of strings: these, then its inputs, and then any with the letters below. */
enum record_field {
	FIELD_INPUTS_DIGEST,
	FIELD_CELL,
	FIELD_RUN_ID,
	FIELD_PRINTED,
	FIELD_HAS_TOOL,
	FIELDS,
};

#define ITEM_OUTPUT '>' /* a path in the output */
#define ITEM_STATE '=' /* of that path */
#define ITEM_ENTRY '+' /* one that its tools used */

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
		.records = g_ptr_array_new_with_free_func(new_record__free),
	};
	return cache;
}

void action_cache__free(struct action_cache *cache)
{
	if (!cache)
		return;
	g_ptr_array_unref(cache->records);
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

/* The contents of each regular file among the outputs in @items. NULL if any is gone or damaged. */
static GPtrArray *load_outputs(const struct action_cache *cache, const GPtrArray *items)
{
	g_autoptr(GPtrArray) contents =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

	for_each(const char, item, items) {
		const char *blob = *item == ITEM_STATE ? state__blob(item + 1) : NULL;
		GBytes *bytes = disk_cache__get(cache->scope.disk, blob);

		if (blob && !bytes)
			return NULL;
		if (bytes)
			g_ptr_array_add(contents, bytes);
	}
	return g_steal_pointer(&contents);
}

static void write_file(struct action_cache *cache, struct folder *folder, const char *path,
		       const char *state, GBytes *contents)
{
	if (!folder__write(folder, path, state, contents) && !cache->fault)
		cache->fault = g_strdup_printf("%s could not be restored from the cache: %s",
					       path + 1, g_strerror(errno));
}

static void write_outputs(struct action_cache *cache, struct action *action, const GPtrArray *items,
			  const GPtrArray *contents)
{
	const char *path = "";
	unsigned int next = 0;

	for_each(const char, item, items) {
		g_autofree char *whole = NULL;

		if (*item == ITEM_ENTRY)
			use_entry(action, item + 1);
		if (*item == ITEM_OUTPUT)
			path = item + 1;
		if (*item != ITEM_STATE)
			continue;
		whole = g_strconcat(TRACER_OUTPUT, path, NULL);
		trace__add_event(cache->trace, action, EVENT_CREATE, whole);
		write_file(cache, cache->trace->output, path, item + 1,
			   state__blob(item + 1) ? contents->pdata[next++] : NULL);
	}
}

static void hand_over_printed(struct action_cache *cache, const struct action *action,
			      const char *printed)
{
	g_autofree char *path = g_strdup_printf("/" PRINTED_FILE, action->number);
	g_autoptr(GBytes) text = g_bytes_new_static(printed, strlen(printed));

	if (*printed)
		write_file(cache, cache->tracer_dir, path, "100644 ", text);
}

static bool restore(struct action_cache *cache, struct action *action, const char *name)
{
	g_autoptr(GPtrArray) items = disk_cache__get_strings(cache->scope.disk, name);
	g_autoptr(GPtrArray) fields = strings__new(NULL);
	g_autoptr(GPtrArray) contents = NULL;
	g_autofree char *digest = NULL;
	const char *const *field;

	if (!items || items->len < FIELDS)
		return false;
	while (fields->len < FIELDS)
		g_ptr_array_add(fields, g_ptr_array_steal_index(items, 0));
	field = strings__strv(fields);
	if (cache->scope.reuse == REUSE_THIS_RUN &&
	    strcmp(field[FIELD_RUN_ID], cache->scope.run_id) != 0)
		return false;
	digest = inputs__digest(items, cache->trace, action);
	contents =
		g_strcmp0(digest, field[FIELD_INPUTS_DIGEST]) ? NULL : load_outputs(cache, items);
	if (!contents)
		return false;
	inputs__inherit(items, cache->trace, action);
	write_outputs(cache, action, items, contents);
	hand_over_printed(cache, action, field[FIELD_PRINTED]);
	action->has_tool |= *field[FIELD_HAS_TOOL];
	if (!strcmp(field[FIELD_CELL], cache->scope.cell))
		cache->own_hits++;
	else
		cache->other_hits++;
	use_entry(action, name);
	disk_cache__touch(cache->scope.disk, name);
	return true;
}

static bool look_up(struct action_cache *cache, struct action *action, const char *key)
{
	g_autoptr(GPtrArray) names = disk_cache__list(cache->scope.disk, key);

	if (cache->scope.reuse == REUSE_NOTHING || cache->trace->void_reason || action->uncacheable)
		return false;
	for_each(const char, name, names) {
		if (restore(cache, action, name)) {
			action->hit = true;
			return true;
		}
	}
	return false;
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
	g_auto(spawn_t) spawn = { 0 };

	if (action->key || !spawn__parse(&spawn, action->spawn) ||
	    !adopt_destination(cache->trace, action, spawn.words[SPAWN_STDOUT]) ||
	    !adopt_destination(cache->trace, action, spawn.words[SPAWN_STDERR]))
		return ANSWER_RUN;
	action->key = action_key__of(cache->base, action, &spawn);
	if (look_up(cache, action, action->key)) {
		g_clear_pointer(&action->key, g_free); /* it needs no new record */
		return ANSWER_HIT;
	}
	return action->is_tool && spawn__is_compilation(&spawn) ? ANSWER_PREPROCESS : ANSWER_RUN;
}

/* Those of @inputs that are files which @action has read, rather than made. */
static GPtrArray *files_read(struct trace *trace, const struct action *action,
			     const GPtrArray *inputs)
{
	GPtrArray *files = strings__new(NULL);

	for_each(const char, input, inputs) {
		if (*input == INPUT_FILE &&
		    !g_hash_table_contains(action->writes, trace__file(trace, input + 1)))
			strings__add(files, input);
	}
	return files;
}

static enum answer_kind take_preprocessed(struct action_cache *cache, struct action *action,
					  guint64 cpu_milliseconds)
{
	g_autofree char *name = g_strdup_printf(PREPROCESSED_FILE, action->number);
	g_autoptr(GBytes) text = folder__read(cache->tracer_dir, name);
	g_autoptr(GPtrArray) inputs = inputs__of(action, 0);
	g_autoptr(GPtrArray) files = files_read(cache->trace, action, inputs);
	g_autofree char *digest = inputs__digest(files, cache->trace, action);
	g_auto(spawn_t) spawn = { 0 };

	folder__remove(cache->tracer_dir, name);
	if (!text || !digest || !action->key || action->compile_key ||
	    !spawn__parse(&spawn, action->spawn))
		return ANSWER_RUN;
	action->compile_key = action_key__of_compilation(cache->base, &spawn, text, digest);
	action->preprocessed_at = cache->trace->clock;
	action->preprocessor_milliseconds = cpu_milliseconds;
	return look_up(cache, action, action->compile_key) ? ANSWER_HIT : ANSWER_RUN;
}

/* Recording an action that has passed. */

/* Returns false unless it has left a file, and all that it has left can be stored. */
static bool store_outputs(struct action_cache *cache, struct action *action)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	bool any_file = false;

	for_each_key(const struct traced, file, action->writes) {
		if (file->in_output)
			g_ptr_array_add(paths, (char *)file->in_output);
		else if (!file->removed)
			return false;
	}
	strings__sort(paths);
	for_each(const char, path, paths) {
		g_autofree char *state =
			folder__state(cache->trace->output, path, cache->scope.disk);

		if (!state)
			return false;
		if (*state)
			strings__add(action->outputs, path, state);
		use_entry(action, state__blob(state));
		any_file |= state__blob(state) != NULL;
	}
	return any_file;
}

static void add_record(struct action_cache *cache, struct action *action, const char *key,
		       const GPtrArray *inputs)
{
	g_autofree char *digest = inputs__digest(inputs, cache->trace, action);
	g_autoptr(GPtrArray) items =
		strings__new(STRV(digest, cache->scope.cell, cache->scope.run_id,
				  action->printed->str, action->has_tool ? "tool" : ""));
	struct new_record record = { .action = action };

	if (!digest)
		return;
	strings__extend(items, strings__strv(inputs));
	for (unsigned int i = 0; i < action->outputs->len; i++)
		strings__printf(items, "%c%s", i % 2 ? ITEM_STATE : ITEM_OUTPUT,
				(char *)action->outputs->pdata[i]);
	for_each(const char, entry, action->entries)
		strings__printf(items, "%c%s", ITEM_ENTRY, entry);
	record.blob = disk_cache__add_strings(cache->scope.disk, CACHE_BLOBS, items);
	if (!record.blob)
		return;
	record.name = g_strconcat(key, strchr(record.blob, '/'), NULL);
	use_entry(action, record.name);
	g_ptr_array_add(cache->records, g_memdup2(&record, sizeof(record)));
}

/*
 * The second key covers what the preprocessor did, so that record has only the inputs that came
 * later. It holds for any -I, so the compiler must have read no other file, as for an .incbin, and
 * what it did not find must be in no folder at all.
 */
static void add_compile_record(struct action_cache *cache, struct action *action)
{
	g_autoptr(GPtrArray) later = inputs__of(action, action->preprocessed_at);
	g_autoptr(GPtrArray) files = files_read(cache->trace, action, later);
	g_autoptr(GPtrArray) inputs = strings__new(NULL);

	for_each(const char, input, later) {
		if (*input == INPUT_ABSENT)
			strings__printf(inputs, "%c%s", INPUT_HEADER_NAME, strrchr(input, '/') + 1);
		else if (*input != INPUT_SEARCHED)
			strings__add(inputs, input);
	}
	strings__printf(inputs, "%c" EVERY_FOLDER, INPUT_SEARCHED);
	if (!files->len)
		add_record(cache, action, action->compile_key, inputs);
}

static void end(struct action_cache *cache, struct action *action, const struct question *question)
{
	guint64 added = cache->scope.disk->added;
	g_autoptr(GPtrArray) inputs = NULL;

	trace__end_action(cache->trace, action, !question->status);
	if (action->command && !action->hit)
		action->command->tool_ran = true;
	if (!action->passed || !action->key || action->is_make || !store_outputs(cache, action))
		return;
	if (cache->scope.disk->added > added && (action->is_tool || !action->has_tool))
		cache->needed_milliseconds +=
			question->cpu_milliseconds - action->preprocessor_milliseconds;
	if (action->uncacheable)
		return;
	if (action->compile_key && !action->hit)
		add_compile_record(cache, action);
	inputs = inputs__of(action, 0);
	add_record(cache, action, action->key, inputs);
}

enum answer_kind action_cache__answer(struct action_cache *cache, const struct question *question)
{
	struct action *action = trace__action(cache->trace, question->action);

	if (!action || action->ended_at)
		return ANSWER_RUN;
	if (question->kind == QUESTION_START)
		return action->hit ? ANSWER_RUN : start(cache, action);
	if (question->kind == QUESTION_PREPROCESSED)
		return take_preprocessed(cache, action, question->cpu_milliseconds);
	end(cache, action, question);
	/* A shell may become its last program. */
	if (action->command && action->command->pid == action->pid && !action->command->ended_at)
		end(cache, action->command, question);
	return ANSWER_RUN;
}

void action_cache__check_outputs(struct action_cache *cache)
{
	for_each(struct action, action, cache->trace->actions) {
		for (unsigned int i = 0; !action->command && i < action->outputs->len; i += 2) {
			g_autofree char *path =
				g_strconcat(TRACER_OUTPUT, action->outputs->pdata[i], NULL);
			const struct traced *file = trace__file(cache->trace, path);
			g_autofree char *state =
				folder__state(cache->trace->output, file->in_output, NULL);

			if (file->changed_at > action->ended_at || file->is_folder ||
			    !g_strcmp0(state, action->outputs->pdata[i + 1]))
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
