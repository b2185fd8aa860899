#include "cache/action_key.h"

#include "cache/cache.h"
#include "util/digest.h"
#include "util/text.h"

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

char *action_key__of(const char *base, const struct action *action, const struct spawn *spawn)
{
	g_autoptr(digest_t) sum = digest__new();

	digest__text(sum, base);
	for (char **word = spawn->words; word < spawn->environment; word++)
		digest__text(sum, *word);
	return finish_key(sum, spawn, action->is_tool);
}

/* The first of these may put options or macros in the object. lookup.c cannot undo the rest. */
static bool rules_out_preprocessing(const char *option)
{
	static GRegex *slot;

	return text__has(&slot,
			 "\\A(?:-(?:g.*3\\z|fdebug-macro|[fg]record-|fplugin|-?specs|-config)|"
			 "@|-MM?\\z|-Wp,-M[^,]*,.*,|-save-temps|-X)",
			 option);
}

bool spawn__is_compilation(const struct spawn *spawn)
{
	static GRegex *compiler, *needs_operand;
	bool compiles = false, has_output = false;

	if (!text__has(&compiler, "(?:cc|\\+\\+|clang)(?:-[\\d.]+)?\\z",
		       spawn->words[SPAWN_PROGRAM]))
		return false;
	for (char **word = spawn->words + SPAWN_ARGV; word < spawn->environment; word++) {
		if (rules_out_preprocessing(*word))
			return false;
		compiles |= !strcmp(*word, "-c");
		has_output |= !strcmp(*word, "-o");
	}
	return compiles && has_output &&
	       !text__has(&needs_operand, "\\A-(?:o|M[FTQ])\\z", spawn->environment[-1]);
}

/*
 * Does the preprocessed text show all that this option does? A macro that expands to a name could
 * leave the text as it is, and still silence a warning about it.
 */
static bool shows_in_text(const char *option)
{
	static GRegex *slot;

	return text__has(&slot, "\\A-(?:[DU]\\w+(?:=\\d+)?|I.+)\\z", option);
}

static bool starts_with(const char *line, const char *end, const char *start)
{
	return (size_t)(end - line) >= strlen(start) && !memcmp(line, start, strlen(start));
}

/* The text has each #define that was reached. Those of the command line itself are left out. */
static void add_preprocessed(struct digest *sum, const char *text, const char *end)
{
	const char *kept = text;
	bool in_command_line = false;

	for (const char *line = text, *next; line < end; line = next) {
		bool is_marker = starts_with(line, end, "# ");

		next = memchr(line, '\n', end - line);
		next = next ? next + 1 : end;
		if (is_marker)
			in_command_line =
				memmem(line, next - line, " \"<command", strlen(" \"<command"));
		if (in_command_line && (is_marker || starts_with(line, end, "#define ") ||
					starts_with(line, end, "#undef "))) {
			digest__bytes(sum, kept, line - kept);
			kept = next;
		}
	}
	digest__bytes(sum, kept, end - kept);
}

char *action_key__of_compilation(const char *base, const struct spawn *spawn, GBytes *text,
				 const char *files)
{
	g_autoptr(digest_t) sum = digest__new();
	gsize size;
	const char *bytes = g_bytes_get_data(text, &size) ?: "";

	digest__text(sum, files);
	digest__text(sum, base);
	for (char **word = spawn->words; word < spawn->environment; word++) {
		if (word != spawn->words + SPAWN_ARGC && !shows_in_text(*word))
			digest__text(sum, *word);
	}
	add_preprocessed(sum, bytes, bytes + size);
	digest__bytes(sum, "", 1);
	return finish_key(sum, spawn, true);
}
