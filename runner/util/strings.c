#include "util/strings.h"

GPtrArray *strings__new(const char *const *words)
{
	GPtrArray *strings = g_ptr_array_new_null_terminated(1, g_free, true);

	strings__extend(strings, words);
	return strings;
}

void strings__extend(GPtrArray *strings, const char *const *words)
{
	for_each_string(word, words)
		g_ptr_array_add(strings, g_strdup(word));
}

bool strings__split(GPtrArray *strings, const char *text, GError **error)
{
	g_auto(GStrv) words = NULL;

	if (text[strspn(text, " \t\r\n")] && !g_shell_parse_argv(text, NULL, &words, error))
		return false;
	strings__extend(strings, const_strv(words));
	return true;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings__sort(GPtrArray *strings)
{
	g_ptr_array_sort(strings, compare_strings);
}

bool strings__has(const GPtrArray *strings, const char *word)
{
	return g_ptr_array_find_with_equal_func((GPtrArray *)strings, word, g_str_equal, NULL);
}

bool strings__add_once(GPtrArray *strings, const char *word)
{
	if (strings__has(strings, word))
		return false;
	strings__add(strings, word);
	return true;
}

GHashTable *string_table__new(GDestroyNotify free_value)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

static int compare_keys(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	return strcmp(a, b);
}

GTree *string_tree__new(GDestroyNotify free_value)
{
	return g_tree_new_full(compare_keys, NULL, g_free, free_value);
}

void strings__put_list(GPtrArray *all, const GPtrArray *list)
{
	if (list)
		g_ptr_array_extend(all, (GPtrArray *)list, NULL, NULL);
	g_ptr_array_add(all, "");
}

GPtrArray *strings__take_list(char ***next)
{
	GPtrArray *list = strings__new(NULL);

	for (; **next && ***next; (*next)++)
		g_ptr_array_add(list, g_steal_pointer(*next));
	*next += **next != NULL;
	return list;
}
