#include "cache/commands.h"

#include "cache/cache.h"

/* A command is stored as its flags, spawn and printed text, and three lists that end in "". */
#define FLAG_PASSED "p"
#define FLAG_REPLAYABLE "r"

void build_command__free(void *data)
{
	struct build_command *command = data;

	g_free(command->spawn);
	g_free(command->printed);
	g_ptr_array_unref(command->reads);
	g_ptr_array_unref(command->writes);
	g_ptr_array_unref(command->entries);
	g_free(command);
}

struct build_command *build_command__new(struct trace *trace, const struct action *action)
{
	bool is_rule_command = !action->makes && spawn__is_rule_command(action->spawn);
	struct build_command *command = g_new(struct build_command, 1);

	*command = (struct build_command){
		.spawn = is_rule_command ? spawn__text(action->spawn) : g_strdup(""),
		.printed = g_strdup(action->printed->str),
		.reads = strings__new(NULL),
		.writes = strings__new(NULL),
		.entries = strings__new(strings__strv(action->entries)),
		.passed = action->passed,
		.replayable = is_rule_command && !action->entangled,
	};
	for_each_key(const struct traced, file, action->reads) {
		if ((file->in_source || file->in_output) &&
		    !g_hash_table_contains(action->writes, file))
			strings__add(command->reads, file->path);
	}
	for_each_key(const struct traced, file, action->writes) {
		g_autofree char *state =
			file->in_output ? folder__state(trace->output, file->in_output, NULL) :
					  NULL;

		if (file->in_output ? g_strcmp0(state, ABSENT) != 0 : !file->removed)
			strings__add(command->writes, file->path);
		command->replayable &= file->in_output || file->removed;
	}
	strings__sort(command->reads);
	strings__sort(command->writes);
	return command;
}

GPtrArray *commands__new(struct trace *trace)
{
	GPtrArray *commands = g_ptr_array_new_with_free_func(build_command__free);

	for_each(const struct action, action, trace->actions) {
		if (!action->command)
			g_ptr_array_add(commands, build_command__new(trace, action));
	}
	return commands;
}

char *commands__save(const GPtrArray *commands, struct disk_cache *disk)
{
	static char *const flags[2][2] = { { "", FLAG_REPLAYABLE },
					   { FLAG_PASSED, FLAG_PASSED FLAG_REPLAYABLE } };
	g_autoptr(GPtrArray) strings = g_ptr_array_new();

	for_each(const struct build_command, command, commands) {
		g_ptr_array_add(strings, flags[command->passed][command->replayable]);
		g_ptr_array_add(strings, command->spawn);
		g_ptr_array_add(strings, command->printed);
		strings__put_list(strings, command->reads);
		strings__put_list(strings, command->writes);
		strings__put_list(strings, command->entries);
	}
	return disk_cache__add_strings(disk, CACHE_BLOBS, strings);
}

GPtrArray *commands__load(const struct disk_cache *disk, const char *name)
{
	g_autoptr(GPtrArray) strings = disk_cache__get_strings(disk, name);
	GPtrArray *commands = strings ? g_ptr_array_new_with_free_func(build_command__free) : NULL;

	for (char **next = strings ? (char **)strings->pdata : NULL;
	     next && next[0] && next[1] && next[2];) {
		struct build_command *command = g_new(struct build_command, 1);

		command->passed = strstr(next[0], FLAG_PASSED);
		command->replayable = strstr(next[0], FLAG_REPLAYABLE);
		command->spawn = g_steal_pointer(&next[1]);
		command->printed = g_steal_pointer(&next[2]);
		next += 3;
		command->reads = strings__take_list(&next);
		command->writes = strings__take_list(&next);
		command->entries = strings__take_list(&next);
		g_ptr_array_add(commands, command);
	}
	return commands;
}

static int compare_path(const void *path, const void *member)
{
	return strcmp(path, *(char *const *)member);
}

bool build_command__has_read(const struct build_command *command, const char *path)
{
	return bsearch(path, command->reads->pdata, command->reads->len, sizeof(char *),
		       compare_path);
}
