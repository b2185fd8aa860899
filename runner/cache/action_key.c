/* The keys under which an action's records are looked up. @base is what all of a build's share. */
#include "cache/action_cache.h"

#include "cache/cache.h"
#include "cache/compilation.h"

/* The loader, libc and Python's start-up read these without a call that the tracer could watch. */
static bool is_read_unseen(const char *assignment)
{
	for_each_string(start, STRV("PATH=", "HOME=", "PWD=", "TMP", "LANG", "LC_",
				    "LOCPATH=", "NLSPATH=", "GCONV_", "OUTPUT_CHARSET=", "TZ",
				    "LD_", "GLIBC_", "MALLOC_", "MUSL_", "POSIXLY_", "PYTHON",
				    "_PYTHON", "SETUPTOOLS_")) {
		if (g_str_has_prefix(assignment, start))
			return true;
	}
	return false;
}

/* Any other variable that a tool reads is among its inputs. */
static char *finish_key(struct digest *sum, const struct spawn *spawn, bool is_tool)
{
	g_autofree char *key = NULL;

	for_each_string(assignment, spawn->environment) {
		if (!is_tool || is_read_unseen(assignment))
			digest__text(sum, assignment);
	}
	key = digest__finish(sum);
	return g_build_filename(CACHE_ACTIONS, key, NULL);
}

char *action_key__of(const char *base, const struct action *action)
{
	g_autoptr(digest_t) sum = digest__new();

	digest__text(sum, base);
	for (char **word = action->spawn->words; word < action->spawn->environment; word++)
		digest__text(sum, *word);
	return finish_key(sum, action->spawn, action->is_tool);
}

char *action_key__of_compilation(const char *base, const struct spawn *spawn)
{
	g_autoptr(digest_t) sum = digest__new();

	digest__text(sum, "compilation");
	digest__text(sum, base);
	for (char **word = spawn->words; word < spawn->environment; word++) {
		if (word != spawn->words + SPAWN_ARGC && !option__shows_in_text(*word))
			digest__text(sum, *word);
	}
	return finish_key(sum, spawn, true);
}
