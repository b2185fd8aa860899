#include "cache/spawn.h"

/* A build has a million such words, so those of one spawn share a block. */
struct spawn *spawn__new(const char *text)
{
	g_autoptr(spawn_t) spawn = g_new0(struct spawn, 1);
	GPtrArray *words = g_ptr_array_new_null_terminated(256, NULL, true);
	unsigned int count;
	guint64 argc;

	for (char *rest = g_strdup(text); rest;)
		g_ptr_array_add(words, strsep(&rest, SEPARATOR));
	count = words->len;
	spawn->words = (char **)g_ptr_array_free(words, false);
	if (count <= SPAWN_ARGV || !g_ascii_string_to_unsigned(spawn->words[SPAWN_ARGC], 10, 1,
							       count - SPAWN_ARGV, &argc, NULL))
		return NULL;
	spawn->arguments = g_new0(const char *, argc + 1);
	memcpy(spawn->arguments, spawn->words + SPAWN_ARGV, argc * sizeof(char *));
	spawn->environment = spawn->words + SPAWN_ARGV + argc;
	return g_steal_pointer(&spawn);
}

void spawn__free(struct spawn *spawn)
{
	if (!spawn)
		return;
	g_free(spawn->words[0]);
	g_free(spawn->words);
	g_free(spawn->arguments);
	g_free(spawn);
}

char *spawn__text(const struct spawn *spawn)
{
	return g_strjoinv(SEPARATOR, spawn->words);
}

bool spawn__is_rule_command(const struct spawn *spawn)
{
	return spawn && !strcmp(spawn->words[SPAWN_STDOUT], TO_LOG) &&
	       !strcmp(spawn->words[SPAWN_STDERR], TO_LOG);
}
