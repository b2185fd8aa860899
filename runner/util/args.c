#include "util/args.h"

args_t *args__new(const char *const *words)
{
	args_t *args = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(args, NULL);
	args__extend(args, words);
	return args;
}

void args__printf(args_t *args, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_ptr_array_insert(args, (int)args->len - 1, g_strdup_vprintf(format, values));
	va_end(values);
}

void args__extend(args_t *args, const char *const *words)
{
	for_each_string(word, words)
		args__printf(args, "%s", word);
}

bool args__split(args_t *args, const char *text, GError **error)
{
	g_auto(GStrv) words = NULL;

	if (text[strspn(text, " \t\r\n")] && !g_shell_parse_argv(text, NULL, &words, error))
		return false;
	args__extend(args, (const char *const *)words);
	return true;
}

char *args__join(const args_t *args, const char *separator)
{
	return g_strjoinv(separator, (char **)args->pdata);
}
