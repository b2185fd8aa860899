#include "cache/races.h"

struct search {
	struct trace *trace;
	const struct folder *tracer_dir;
	GHashTable *rules; /* by a make's action: a table of each target's prerequisites */
	GHashTable *awaited; /* by a command: the set of all targets that its own waits for */
	GTree *races; /* a file of the output: the first of its readers' targets by name */
};

static char *plain_name(const char *target)
{
	return *target == '/' ? g_canonicalize_filename(target, "/") : g_strdup(target);
}

/* A line that only looks like a rule adds prerequisites, and so can only hide a race. */
static GHashTable *parse_rules(char *text)
{
	GHashTable *rules = string_table__new((GDestroyNotify)g_ptr_array_unref);

	for (char *line; (line = strsep(&text, "\n"));) {
		const char *target = *line == '#' || *line == '\t' ? NULL : strsep(&line, ":");
		GPtrArray *prerequisites;
		char *name;

		if (!target || !line)
			continue;
		name = plain_name(target);
		prerequisites = g_hash_table_lookup(rules, name);
		prerequisites = prerequisites ? g_ptr_array_ref(prerequisites) : strings__new(NULL);
		g_hash_table_insert(rules, name, prerequisites);
		for (const char *word; (word = strsep(&line, " "));) {
			if (*word)
				g_ptr_array_add(prerequisites, plain_name(word));
		}
	}
	return rules;
}

static GHashTable *rules_of(const struct search *search, const struct action *make)
{
	if (!g_hash_table_contains(search->rules, make)) {
		g_autofree char *name = g_strdup_printf(RULES_FILE, make->number);
		g_autoptr(GBytes) bytes = folder__read(search->tracer_dir, name);
		gsize size = 0;
		const char *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
		g_autofree char *text = g_strndup(data ?: "", size);

		g_hash_table_insert(search->rules, (void *)make, parse_rules(text));
	}
	return g_hash_table_lookup(search->rules, make);
}

/* The target of @command, and all that it depends on. */
static GHashTable *awaited_by(const struct search *search, const struct action *command)
{
	GHashTable *awaited = g_hash_table_lookup(search->awaited, command);
	g_autoptr(GPtrArray) due = NULL;

	if (awaited)
		return awaited;
	awaited = string_table__new(NULL);
	g_hash_table_insert(search->awaited, (void *)command, awaited);
	due = strings__new(NULL);
	g_ptr_array_add(due, plain_name(command->target));
	while (due->len) {
		char *target = g_ptr_array_steal_index(due, due->len - 1);
		const GPtrArray *prerequisites =
			g_hash_table_lookup(rules_of(search, command->make), target);

		if (g_hash_table_add(awaited, target) && prerequisites)
			strings__extend(due, strings__strv(prerequisites));
	}
	return awaited;
}

/* @later and @earlier are commands of one make. One rule may make several files. */
static bool waits_for(const struct search *search, const struct action *later,
		      const struct action *earlier)
{
	GHashTable *awaited = awaited_by(search, later);
	g_autofree char *target = plain_name(earlier->target);

	for_each_key(const struct traced, file, earlier->writes) {
		if (!file->is_folder && g_hash_table_contains(awaited, file->path))
			return true;
	}
	return g_hash_table_contains(awaited, target);
}

/* Whatever is not known to be a rule's command, such as a $(shell), is taken to run alone. */
static bool may_overlap(const struct search *search, const struct action *one,
			const struct action *other)
{
	GHashTable *rules;

	/* Go up to the commands of one make that have led to the two. A make began before those. */
	while (one && other && one->make != other->make) {
		if (!other->make || (one->make && one->make->number > other->make->number))
			one = one->make;
		else
			other = other->make;
	}
	if (!one || !other || one == other || !one->make || !one->target || !other->target ||
	    one->make_round != other->make_round)
		return false;
	rules = rules_of(search, one->make);
	return g_hash_table_size(rules) && !g_hash_table_contains(rules, ".NOTPARALLEL") &&
	       !g_hash_table_contains(rules, ".WAIT") && !waits_for(search, one, other) &&
	       !waits_for(search, other, one);
}

static void check_read(const struct search *search, const struct action *reader,
		       const struct traced *file)
{
	const struct action *writer = file->writer;
	g_autofree char *state = NULL;
	const char *first;

	if (!writer || !file->in_output || file->is_folder || traced__is_listing(file) ||
	    !may_overlap(search, reader, writer->command ?: writer))
		return;
	state = trace__state(search->trace, file);
	first = g_tree_lookup(search->races, file->path);
	if (state && state__blob(state) && (!first || strcmp(reader->target, first) < 0))
		g_tree_insert(search->races, g_strdup(file->path), g_strdup(reader->target));
}

/* The absolute -I folders in a command's text, in their order, each with a slash at its end. */
static GPtrArray *include_folders(const struct action *command)
{
	GPtrArray *folders = strings__new(NULL);

	for_each_string(argument, command->spawn ? command->spawn->arguments : NULL) {
		for (const char *at = argument; (at = strstr(at, "-I/")); at++) {
			g_autofree char *spelt = g_strndup(at + 2, strcspn(at + 2, " '\";"));
			g_autofree char *folder = plain_name(spelt);

			strings__printf(folders, "%s/", folder);
		}
	}
	return folders;
}

/* Would a search of @folders that found @header have found @other, if that had been there? */
static bool would_hide(const GPtrArray *folders, const struct traced *other,
		       const struct traced *header)
{
	g_autoptr(GPtrArray) names = strings__new(NULL);

	for_each(const char, folder, folders) {
		if (g_str_has_prefix(header->path, folder))
			return strings__has(names, header->path + strlen(folder));
		if (g_str_has_prefix(other->path, folder))
			strings__add(names, other->path + strlen(folder));
	}
	return false;
}

/* A compiler that started before a header was made may have taken another of that name. */
static void check_command(const struct search *search, const struct action *command)
{
	g_autoptr(GPtrArray) folders = include_folders(command);

	for_each_key(const struct traced, file, command->reads) {
		const GPtrArray *namesakes =
			file->folder && folders->len ?
				g_hash_table_lookup(search->trace->by_name,
						    strrchr(file->path, '/') + 1) :
				NULL;

		/* For <perf/cpumap.h>, clang asks whether the program "perf" is a folder. */
		if (g_hash_table_contains(command->opened, file))
			check_read(search, command, file);
		for (unsigned int i = 0; namesakes && i < namesakes->len; i++) {
			const struct traced *other = namesakes->pdata[i];

			if (other->writer && other != file && would_hide(folders, other, file))
				check_read(search, command, other);
		}
	}
}

/* A file has one name, whether it is built with O= or in a copy of the tree below the output. */
static char *short_name(const char *path, const char *make_folder)
{
	g_autofree char *in_tree = g_strconcat(make_folder ?: TRACER_OUTPUT, "/", NULL);

	for_each_string(prefix, STRV(in_tree, TRACER_OUTPUT "/")) {
		if (g_str_has_prefix(path, prefix))
			return text__one_line(path + strlen(prefix));
	}
	return text__one_line(path);
}

json_t *races__find(struct trace *trace, const struct folder *tracer_dir)
{
	g_autoptr(GHashTable) rules =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	g_autoptr(GHashTable) awaited =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	g_autoptr(GTree) races = manifest__new();
	const struct search search = { trace, tracer_dir, rules, awaited, races };
	json_t *hazards = json_object();
	const char *make_folder = NULL;

	for_each(const struct action, action, trace->actions) {
		if (!make_folder && action->target && action->spawn)
			make_folder = action->spawn->words[SPAWN_FOLDER];
		if (!action->command && !action->makes && action->target)
			check_command(&search, action);
	}
	for_each_listed(node, races) {
		g_autofree char *path = short_name(g_tree_node_key(node), make_folder);
		g_autofree char *target = short_name(g_tree_node_value(node), make_folder);

		json_object_set_new(
			hazards, path,
			json_sprintf("a parallel build can make %s while %s, which it reads, "
				     "is missing or half written",
				     target, path));
	}
	return hazards;
}
