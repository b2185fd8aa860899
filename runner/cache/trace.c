#include "cache/trace.h"

static void action__free(void *data)
{
	struct action *action = data;

	spawn__free(action->spawn);
	g_free(action->key);
	g_free(action->compile_key);
	g_tree_unref(action->outputs);
	g_ptr_array_unref(action->entries);
	g_string_free(action->printed, true);
	g_hash_table_unref(action->reads);
	g_hash_table_unref(action->writes);
	g_hash_table_unref(action->opened);
	g_hash_table_unref(action->absent);
	g_hash_table_unref(action->climbed);
	g_hash_table_unref(action->variables);
	g_hash_table_unref(action->image_folders);
	g_hash_table_unref(action->header_names);
	g_hash_table_unref(action->searched);
	g_free(action);
}

static void traced__free(void *data)
{
	g_ptr_array_unref(((struct traced *)data)->readers);
	g_free(data);
}

void trace__free(struct trace *trace)
{
	if (!trace)
		return;
	g_hash_table_unref(trace->by_name);
	g_hash_table_unref(trace->files);
	g_ptr_array_unref(trace->actions);
	g_ptr_array_unref(trace->untraced);
	g_string_chunk_free(trace->strings);
	g_free(trace);
}

static const char *path_below(const char *path, const char *folder)
{
	const char *rest = g_str_has_prefix(path, folder) ? path + strlen(folder) : NULL;

	return rest && (*rest == '/' || !*rest) ? rest : NULL;
}

bool traced__is_listing(const struct traced *file)
{
	return g_str_has_suffix(file->path, "/");
}

struct traced *trace__file(struct trace *trace, const char *path)
{
	struct traced *file = g_hash_table_lookup(trace->files, path), *folder;
	const char *slash = file ? NULL : strrchr(path, '/');
	g_autofree char *parent = slash ? g_strndup(path, slash - path) : NULL;

	if (file)
		return file;
	if (*path && (!slash || slash - path >= PATH_MAX || strchr(slash, *SEPARATOR) ||
		      g_strv_contains(STRV("/.", "/.."), slash)))
		return NULL;
	folder = parent ? trace__file(trace, parent) : NULL;
	if (parent && (!folder || traced__is_listing(folder)))
		return NULL;
	file = g_malloc0(sizeof(*file) + strlen(path) + 1);
	g_stpcpy(file->path, path);
	file->folder = folder;
	file->in_source = path_below(file->path, TRACER_SOURCE);
	file->in_output = path_below(file->path, TRACER_OUTPUT);
	file->readers = g_ptr_array_new();
	g_hash_table_insert(trace->files, file->path, file);
	return file;
}

char *trace__state(const struct trace *trace, const struct traced *file)
{
	if (file->in_source)
		return g_strdup(g_tree_lookup(trace->source, file->in_source) ?: ABSENT);
	return file->in_output ? folder__state(trace->output, file->in_output, NULL) : NULL;
}

static char *last_name(const struct traced *file)
{
	return strrchr(file->path, '/') + 1;
}

static void mark_changed(struct trace *trace, struct traced *file)
{
	GPtrArray *namesakes = g_hash_table_lookup(trace->by_name, last_name(file));

	if (!namesakes)
		g_hash_table_insert(trace->by_name, last_name(file), namesakes = g_ptr_array_new());
	if (!file->changed_at)
		g_ptr_array_add(namesakes, file);
	file->changed_at = trace->clock;
}

struct trace *trace__new(GTree *source, struct folder *output)
{
	struct trace *trace = g_new(struct trace, 1);

	*trace = (struct trace){
		.source = source,
		.output = output,
		.actions = g_ptr_array_new_with_free_func(action__free),
		.files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, traced__free),
		.by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
						 (GDestroyNotify)g_ptr_array_unref),
		.strings = g_string_chunk_new(4096),
		.clock = 1,
		.untraced = g_ptr_array_new(),
	};
	for_each_listed(node, source) {
		g_autofree char *path = g_strconcat(TRACER_SOURCE, g_tree_node_key(node), NULL);
		struct traced *file = trace__file(trace, path);

		if (file)
			mark_changed(trace, file);
	}
	return trace;
}

static void scan_folder(struct trace *trace, const struct traced *folder)
{
	g_autoptr(GPtrArray) names = folder__list(trace->output, folder->in_output);

	for_each(const char, name, names) {
		g_autofree char *path = g_strconcat(folder->path, "/", name + 1, NULL);
		struct traced *file = trace__file(trace, path);

		if (file && !file->changed_at)
			mark_changed(trace, file);
		if (file && *name == LISTED_FOLDER)
			scan_folder(trace, file);
	}
}

void trace__scan_output(struct trace *trace)
{
	if (!trace->scanned)
		scan_folder(trace, trace__file(trace, TRACER_OUTPUT));
	for (unsigned int i = trace->untraced->len; i--;) {
		if (((struct action *)trace->untraced->pdata[i])->ended_at)
			g_ptr_array_remove_index_fast(trace->untraced, i);
	}
	trace->scanned = !trace->untraced->len;
}

struct action *trace__action(const struct trace *trace, guint64 number)
{
	return number && number <= trace->actions->len ? trace->actions->pdata[number - 1] : NULL;
}

static void check_batches(struct trace *trace, struct action *action)
{
	if (action->batching)
		trace__add_event(trace, action, EVENT_UNKNOWN,
				 "has a compiler that ended abruptly");
}

void trace__end_action(struct trace *trace, struct action *action, bool passed)
{
	check_batches(trace, action);
	action->ended_at = ++trace->clock;
	action->passed = passed;
	/* It may have gone on writing after another action asked for a file's state. */
	for_each_key(const struct traced, file, action->writes) {
		if (file->in_output && file->writer == action && !action->hit)
			folder__forget(trace->output, file->in_output);
	}
}

static struct action *command_of(struct action *action)
{
	return action->command ?: action;
}

static bool is_part_of(const struct action *action, const struct action *whole)
{
	return action == whole || action->command == whole;
}

/* Can @writer be relied on to have finished a file by the time @when of @action's? */
static bool has_finished(const struct action *writer, const struct action *action, guint64 when)
{
	return writer == action->command || writer->makes ||
	       (writer->ended_at && writer->ended_at <= when);
}

bool traced__is_settled(const struct traced *file, const struct action *action)
{
	return file->changed_at < action->began_at &&
	       (!file->writer || has_finished(file->writer, action, action->began_at));
}

bool action__sought(const struct action *action, const struct traced *file)
{
	return g_hash_table_contains(action->absent, file) ||
	       (g_hash_table_contains(action->header_names, last_name(file)) &&
		g_hash_table_contains(action->searched, file->folder));
}

static void add_string(const struct trace *trace, GHashTable *set, const char *string)
{
	if (!g_hash_table_contains(set, string))
		g_hash_table_add(set, g_string_chunk_insert_const(trace->strings, string));
}

static void add_read(struct trace *trace, struct action *action, struct traced *file)
{
	struct action *writer = file->writer;

	if (g_hash_table_add(action->reads, file) && !file->in_source)
		g_ptr_array_add(file->readers, action);
	if (!writer || file->is_folder || is_part_of(writer, action))
		return;
	action->uncacheable |= !has_finished(writer, action, trace->clock);
	/* Only the output folder is kept for a replay. */
	if (!file->in_output && command_of(writer) != command_of(action))
		command_of(action)->entangled = command_of(writer)->entangled = true;
}

/* @other has used a file that @writer is now changing. */
static void disturb(struct action *other, struct action *writer)
{
	other->uncacheable |= !other->ended_at && !is_part_of(writer, other);
	command_of(other)->entangled |= command_of(other) != command_of(writer);
}

static void set_writer(struct trace *trace, struct action *action, struct traced *file)
{
	for_each(struct action, reader, file->readers)
		disturb(reader, action);
	file->writer = action;
	if (file->in_output)
		folder__forget(trace->output, file->in_output);
}

/* A record says only that a path was absent before, so an action may change only its own files. */
static void add_write(struct trace *trace, struct action *action, struct traced *file,
		      enum event event)
{
	g_autofree char *listing = g_strconcat(file->folder->path, "/", NULL);
	bool shared_folder = file->is_folder && event != EVENT_REMOVE && !file->removed;

	for (struct action *part = action; part; part = part->command) {
		bool own = g_hash_table_contains(part->writes, file) ||
			   (event == EVENT_CREATE && !shared_folder);

		part->uncacheable |= !own;
		part->entangled |= (!own && !shared_folder) || (part->ended_at && file->in_output);
		if (own || !shared_folder)
			g_hash_table_add(part->writes, file);
		if (event == EVENT_CREATE) {
			file->folder->is_folder = true;
			add_read(trace, part, file->folder);
		}
	}
	if (shared_folder)
		return;
	if (event != EVENT_CREATE && !file->writer && !file->in_output)
		trace__add_event(trace, action, EVENT_VOID, "changed a file of the image");
	if (file->writer) {
		disturb(file->writer, action);
		command_of(action)->entangled |= command_of(action) != command_of(file->writer);
	}
	set_writer(trace, action, file);
	if (event != EVENT_CHANGE)
		set_writer(trace, action, trace__file(trace, listing));
	file->removed = event == EVENT_REMOVE;
	file->is_folder = false;
	mark_changed(trace, file);
}

void trace__add_search(struct trace *trace, struct action *action, const char *name,
		       struct traced *folder)
{
	for (struct action *part = action; part; part = part->command) {
		if (name)
			add_string(trace, part->header_names, name);
		if (folder && !folder->in_source)
			g_hash_table_add(part->searched, folder);
	}
}

static void add_path_event(struct trace *trace, struct action *action, enum event event,
			   const char *text)
{
	g_autofree char *listing = event == EVENT_LIST ? g_strconcat(text, "/", NULL) : NULL;
	struct traced *file = trace__file(trace, listing ?: text);

	if (!file || !*text) {
		trace__add_event(trace, action, EVENT_UNKNOWN,
				 "used a path that cannot be recorded");
		return;
	}
	for (struct action *part = action; part; part = part->command)
		part->uncacheable |= part->ended_at && (file->in_source || file->in_output);
	if (event == EVENT_ABSENT) {
		for (struct action *part = action; part; part = part->command)
			g_hash_table_add(part->absent, file);
	} else if (event == EVENT_OPEN) {
		for (struct action *part = action; part; part = part->command)
			g_hash_table_add(part->opened, file);
	} else if (event == EVENT_CLIMB) {
		g_hash_table_add(action->climbed, file);
	} else if (event == EVENT_NO_HEADER) {
		trace__add_search(trace, action, last_name(file), file->folder);
	} else if (event == EVENT_CREATE || event == EVENT_CHANGE || event == EVENT_REMOVE) {
		add_write(trace, action, file, event);
	} else {
		file->is_folder = event == EVENT_FOLDER;
		for (struct action *part = action; part; part = part->command)
			add_read(trace, part, file);
	}
}

static void keep_first(struct trace *trace, const char **kept, const char *text)
{
	if (!*kept)
		*kept = g_string_chunk_insert(trace->strings, text);
}

bool trace__add_event(struct trace *trace, struct action *action, enum event event,
		      const char *text)
{
	struct action *command = command_of(action);

	trace->clock++;
	switch (event) {
	case EVENT_MAKE:
		action->makes++;
		action->uncacheable = true;
		return true;
	case EVENT_TARGET:
		keep_first(trace, &action->target, text);
		return true;
	case EVENT_SPAWN:
		action->spawn = action->spawn ?: spawn__new(text);
		return true;
	case EVENT_PRINTED:
		for (struct action *part = action; part; part = part->command)
			g_string_append(part->printed, text);
		return true;
	case EVENT_READ:
	case EVENT_OPEN:
	case EVENT_LIST:
	case EVENT_FOLDER:
	case EVENT_CLIMB:
	case EVENT_ABSENT:
	case EVENT_NO_HEADER:
	case EVENT_CREATE:
	case EVENT_CHANGE:
	case EVENT_REMOVE:
		add_path_event(trace, action, event, text);
		return true;
	case EVENT_PROGRAM:
		action->is_tool = action->has_tool = command->has_tool = true;
		action->unwatched++;
		return true;
	case EVENT_WATCHED:
		action->unwatched--;
		return true;
	case EVENT_BATCHING:
	case EVENT_BATCHED:
		action->batching += event == EVENT_BATCHING ? 1 : -1;
		return true;
	case EVENT_VARIABLE:
		add_string(trace, action->variables, text);
		return true;
	case EVENT_IMAGE_FOLDER:
		add_string(trace, action->image_folders, text);
		return true;
	case EVENT_UNKNOWN:
		keep_first(trace, &trace->unknown, text);
		if (!g_ptr_array_find(trace->untraced, action, NULL))
			g_ptr_array_add(trace->untraced, action);
		trace->scanned = false;
		G_GNUC_FALLTHROUGH;
	case EVENT_UNCACHEABLE:
		action->uncacheable = command->uncacheable = command->entangled = true;
		return true;
	case EVENT_VOID:
		keep_first(trace, &trace->void_reason, text);
		return true;
	case EVENT_NOT_LOADED:
		keep_first(trace, &trace->not_loaded, text);
		return true;
	case EVENT_END:
		keep_first(trace, &trace->times, text);
		for_each(struct action, each, trace->actions)
			check_batches(trace, each);
		return true;
	default:
		return false;
	}
}

static bool begin_action(struct trace *trace, guint64 number, const char *text)
{
	char *rest;
	gint64 pid = g_ascii_strtoll(text, &rest, 10);
	struct action *command = trace__action(trace, g_ascii_strtoull(rest, &rest, 10));
	struct action *make = trace__action(trace, g_ascii_strtoull(rest, NULL, 10)), *action;

	if (number != trace->actions->len + 1 || (command && command->command))
		return false;
	action = g_new(struct action, 1);
	*action = (struct action){
		.number = number,
		.command = command,
		.make = make,
		.make_round = make ? make->makes : 0,
		.pid = pid,
		.began_at = ++trace->clock,
		.printed = g_string_new(NULL),
		.outputs = manifest__new(),
		.entries = strings__new(NULL),
		.reads = g_hash_table_new(NULL, NULL),
		.writes = g_hash_table_new(NULL, NULL),
		.opened = g_hash_table_new(NULL, NULL),
		.absent = g_hash_table_new(NULL, NULL),
		.climbed = g_hash_table_new(NULL, NULL),
		.variables = g_hash_table_new(g_str_hash, g_str_equal),
		.image_folders = g_hash_table_new(g_str_hash, g_str_equal),
		.header_names = g_hash_table_new(g_str_hash, g_str_equal),
		.searched = g_hash_table_new(NULL, NULL),
	};
	g_ptr_array_add(trace->actions, action);
	return true;
}

void trace__add_line(struct trace *trace, const char *line)
{
	char *text = NULL;
	guint64 number = *line ? g_ascii_strtoull(line + 1, &text, 10) : 0;
	struct action *action = trace__action(trace, number);
	bool understood = text && *text == ' ';

	if (understood && *line == EVENT_BEGIN)
		understood = begin_action(trace, number, text + 1);
	else if (understood)
		understood =
			action && trace__add_event(trace, action, (enum event)line[0], text + 1);
	if (!understood)
		keep_first(trace, &trace->void_reason, "left a damaged trace");
}
