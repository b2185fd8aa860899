#include "behaviour/command_list.h"

static void listed_command__free(void *data)
{
	struct listed_command *command = data;

	g_free(command->usage);
	g_free(command);
}

struct command_list *command_list__new(void)
{
	struct command_list *list = g_new(struct command_list, 1);

	list->lines = strings__new(NULL);
	list->by_line = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, listed_command__free);
	list->usages = g_hash_table_new(g_str_hash, g_str_equal);
	return list;
}

void command_list__free(struct command_list *list)
{
	if (!list)
		return;
	g_hash_table_unref(list->usages);
	g_hash_table_unref(list->by_line);
	g_ptr_array_unref(list->lines);
	g_free(list);
}

void command_list__add(struct command_list *list, struct listed_command command)
{
	if (g_hash_table_contains(list->by_line, command.line))
		return;
	command.line = g_strdup(command.line);
	command.usage = g_strdup(command.usage);
	g_ptr_array_add(list->lines, command.line);
	g_hash_table_add(list->usages, command.usage);
	g_hash_table_insert(list->by_line, command.line, g_memdup2(&command, sizeof(command)));
}
