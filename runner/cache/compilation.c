#include "cache/compilation.h"

/* The first of these may put options or macros in the object. The rest change how it reads. */
static bool rules_out_preprocessing(const char *option)
{
	return text__has(
		REGEX("\\A(?:-(?:g.*3\\z|fdebug-macro|[fg]record-|fplugin|-?specs|-config)|"
		      "@|-MM?\\z|-Wp,-M[^,]*,.*,|-save-temps|-X|-finput-charset)"),
		option);
}

static bool has_operand(const char *option)
{
	return g_strv_contains(STRV("-o", "-MF", "-MT", "-MQ"), option);
}

bool spawn__is_compilation(const struct spawn *spawn)
{
	if (!text__has(REGEX("(?:cc|\\+\\+|clang)(?:-[\\d.]+)?\\z"), spawn->words[SPAWN_PROGRAM]))
		return false;
	for_each_string(option, spawn->arguments) {
		if (rules_out_preprocessing(option))
			return false;
	}
	return g_strv_contains(spawn->arguments, "-c") && g_strv_contains(spawn->arguments, "-o");
}

/* A macro that expands to a name could leave the text as it is, and still silence a warning. */
bool option__shows_in_text(const char *option)
{
	return *option == '-' && option[1] && strchr("DUI", option[1]) &&
	       text__has(REGEX("\\A-(?:[DU]\\w+(?:=\\d+)?|I(?!-\\z).+)\\z"), option);
}

struct traced *option__include_folder(const char *option, struct trace *trace)
{
	g_autofree char *path =
		g_str_has_prefix(option, "-I/") ? g_canonicalize_filename(option + 2, "/") : NULL;
	struct traced *folder = path ? trace__file(trace, path) : NULL;

	return folder && (folder->in_source || folder->in_output) ? folder : NULL;
}

/* A tool spells the path of a file that it finds through an -I with that folder first. */
static bool is_unused_in_image(const struct action *action, const char *option)
{
	size_t length = strlen(option);

	if (!g_str_has_prefix(option, "-I/usr/"))
		return false;
	while (option[length - 1] == '/')
		length--;
	for_each_key(const char, folder, action->image_folders) {
		if (!strncmp(folder, option + 2, length - 2))
			return false;
	}
	return true;
}

GPtrArray *compilation__unused_folders(const struct action *action, struct trace *trace)
{
	g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
	GPtrArray *paths = strings__new(NULL);

	for_each_key(const struct traced, file, action->reads) {
		struct traced *above = file->is_folder ? NULL : file->folder;

		while (above && g_hash_table_add(used, above))
			above = above->folder;
	}
	for_each_string(option, action->spawn->arguments) {
		const struct traced *folder = option__include_folder(option, trace);

		if (folder && folder->is_folder && g_hash_table_contains(action->reads, folder) &&
		    !g_hash_table_contains(used, folder) &&
		    !g_hash_table_contains(action->climbed, folder))
			strings__add(paths, folder->path);
		else if (!folder && is_unused_in_image(action, option))
			strings__add(paths, option + 2);
	}
	return paths;
}

char *compilation__dependency_file(const struct spawn *spawn)
{
	const char *path = NULL;

	for (const char *const *option = spawn->arguments; *option; option++) {
		if (strstr(*option, "-MMD"))
			return NULL;
		if (g_str_has_prefix(*option, "-Wp,-MD,"))
			path = *option + strlen("-Wp,-MD,");
		else if (!strcmp(*option, "-MF") && g_strv_contains(spawn->arguments, "-MD"))
			path = option[1];
	}
	return path && *spawn->words[SPAWN_FOLDER] == '/' ?
		       g_canonicalize_filename(path, spawn->words[SPAWN_FOLDER]) :
		       NULL;
}

/* A path that needs escaping comes out as one of no file. */
GPtrArray *compilation__dependencies(GBytes *contents)
{
	g_autofree char *text =
		g_strndup(g_bytes_get_data(contents, NULL) ?: "", g_bytes_get_size(contents));
	g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
	GPtrArray *paths = strings__new(NULL);
	bool after_targets = false;

	for_each_string(word, words) {
		if (g_str_has_suffix(word, ":"))
			after_targets = true;
		else if (after_targets && *word && strcmp(word, "\\") != 0)
			strings__add(paths, word);
	}
	return paths;
}

void compilation__only_preprocess(GPtrArray *words, const char *const *arguments, const char *path)
{
	for (const char *const *option = arguments; *option; option++) {
		if (has_operand(*option) && option[1])
			option++;
		else if (strcmp(*option, "-c") != 0 && !g_str_has_prefix(*option, "-M") &&
			 !g_str_has_prefix(*option, "-Wp,-M"))
			strings__add(words, *option);
	}
	strings__add(words, "-E", "-dD", "-o", path);
}

static bool starts_with(const char *line, const char *end, const char *start)
{
	return (size_t)(end - line) >= strlen(start) && !memcmp(line, start, strlen(start));
}

char *compilation__digest_text(GBytes *contents)
{
	g_autoptr(digest_t) sum = digest__new();
	const char *text = g_bytes_get_data(contents, NULL) ?: "", *kept = text;
	const char *end = text + g_bytes_get_size(contents);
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
	return digest__finish(sum);
}
