#include "coverage/compiled.h"

#include "coverage/c_source.h"

#define ASK_SECONDS 600
/* A header has hundreds of readers, and most of them see the same branches. */
#define READERS_MAX 24

/*
 * This stands in for each compiler on the PATH. It prints what the preprocessor makes of the same
 * arguments, and each line with an #error likewise. Then it fails, so that the rest of the recipe
 * is not run.
 */
static const char shim[] =
	"#!/bin/sh\n"
	"PATH=${PATH#*:} skip=\n"
	"for word; do shift; case $skip$word in\n"
	"-o | -M[FTQ]) skip=skip ;; skip*) skip= ;; -M* | -Wp,-M*) ;; *) set -- \"$@\" \"$word\" ;;\n"
	"esac; done\n"
	"echo \"#folder $(pwd -P)\"; \"${0##*/}\" -E -dD -dI \"$@\" 2>/tmp/said\n"
	"sed -n 's/^\\([^ :]*\\):\\([0-9]*\\):[0-9]*: .*error.*/# \\2 \"\\1\"\\nerror/p' /tmp/said; exit 1\n";

static const char install_shim[] =
	"mkdir /tmp/shim && printf %s \"$0\" >/tmp/shim/cc && chmod +x /tmp/shim/cc && IFS=: && "
	"for dir in $PATH; do for path in \"$dir\"/*gcc* \"$dir\"/*g++* \"$dir\"/*clang*; do "
	"[ -e \"/tmp/shim/${path##*/}\" ] || ln -s cc \"/tmp/shim/${path##*/}\"; done; done";

struct preprocessor {
	const struct engine *engine;
	const struct container *container;
	struct sandbox *sandbox; /* started at its first use */
	bool failed;
};

static char *run(struct preprocessor *preprocessor, const char *const *argv, const char *dir)
{
	char *output = NULL;

	sandbox__run(preprocessor->sandbox, &(struct command){ .argv = argv, .dir = dir },
		     ASK_SECONDS, &output);
	preprocessor->failed |= !sandbox__live(preprocessor->sandbox);
	return output;
}

/* What the compilers of @command make of their input, or NULL. */
static char *preprocess(struct preprocessor *preprocessor, const struct build_command *command)
{
	g_autoptr(GPtrArray) args = strings__new(STRV("env", "-i"));
	g_autoptr(spawn_t) spawn = spawn__new(command->spawn);

	if (!preprocessor->sandbox && !preprocessor->failed) {
		preprocessor->sandbox = sandbox__start(
			preprocessor->engine, preprocessor->container, ASK_SECONDS, NULL, NULL);
		if (preprocessor->sandbox)
			g_free(run(preprocessor, STRV("sh", "-c", install_shim, shim), NULL));
	}
	preprocessor->failed |= !preprocessor->sandbox || !spawn;
	if (preprocessor->failed)
		return NULL;
	for_each_string(assignment, spawn->environment) {
		if (g_str_has_prefix(assignment, "PATH="))
			strings__printf(args, "PATH=/tmp/shim:%s", assignment + strlen("PATH="));
		else if (!g_str_has_prefix(assignment, "LD_PRELOAD="))
			strings__add(args, assignment);
	}
	strings__extend(args, spawn->arguments);
	return run(preprocessor, strings__strv(args), spawn->words[SPAWN_FOLDER]);
}

/* Remove from @unseen each branch of @source, the file at @path, of which @output has a line. */
static void read_output(char *output, const char *path, const struct c_source *source,
			GHashTable *unseen)
{
	const char *folder = "/";
	unsigned int number = 0;
	bool in_file = false;

	for (const char *line; (line = strsep(&output, "\n")); number++) {
		g_auto(GStrv) marker =
			*line == '#' ? text__groups(REGEX("^# (\\d+) \"(.*)\""), line) : NULL;
		g_autofree char *file = marker ? g_canonicalize_filename(marker[2], folder) : NULL;

		if (g_str_has_prefix(line, "#folder /")) {
			folder = strchr(line, '/');
		} else if (marker) {
			in_file = !strcmp(file, path);
			number = g_ascii_strtoull(marker[1], NULL, 10) - 1;
		} else if (in_file && line[text__indent(line)]) {
			for (const struct c_branch *branch = c_source__branch(source, number);
			     branch; branch = branch->parent)
				g_hash_table_remove(unseen, branch);
		}
	}
}

/* A command that fails in a file has compiled it too, and has said what is wrong. */
static GPtrArray *find_readers(const GPtrArray *commands, const char *path)
{
	GPtrArray *readers = g_ptr_array_new();

	for_each(struct build_command, command, commands) {
		if (*command->spawn && (!command->passed || command->writes->len) &&
		    build_command__has_read(command, path))
			g_ptr_array_add(readers, command);
	}
	return readers;
}

static json_t *find_in_file(struct preprocessor *preprocessor, const char *path,
			    const GPtrArray *readers, const json_t *lines)
{
	const char *name = path + strlen(SOURCE_DIR "/");
	g_autofree char *text = c_source__is_named(name) ?
					file__read_beneath(preprocessor->container->source, name) :
					NULL;
	g_autoptr(c_source_t) source = c_source__new(text ?: "");
	g_autoptr(GHashTable) unseen = g_hash_table_new(NULL, NULL);
	unsigned int tries = MIN(readers->len, READERS_MAX);
	json_t *compiled = json_array();

	for_each_json(line, lines)
		g_hash_table_add(unseen,
				 (void *)c_source__branch(source, json_integer_value(line)));
	g_hash_table_remove(unseen, NULL);
	for (unsigned int try = 0; try < tries && g_hash_table_size(unseen); try++) {
		g_autofree char *output =
			preprocess(preprocessor, readers->pdata[try * readers->len / tries]);

		read_output(output, path, source, unseen);
	}
	for_each_json(line, lines) {
		if (!g_hash_table_contains(unseen,
					   c_source__branch(source, json_integer_value(line))))
			json_array_append(compiled, line);
	}
	return compiled;
}

json_t *compiled_lines__find(json_t *changed, const GPtrArray *commands,
			     const struct engine *engine, const struct container *container)
{
	struct preprocessor preprocessor = { .engine = engine, .container = container };
	g_autoptr(json_t) compiled = json_object();

	for_each_member(name, lines, changed) {
		g_autofree char *path = g_strconcat(SOURCE_DIR "/", name, NULL);
		g_autoptr(GPtrArray) readers = find_readers(commands, path);

		if (readers->len)
			json_object_set_new(compiled, name,
					    find_in_file(&preprocessor, path, readers, lines));
	}
	if (preprocessor.sandbox)
		sandbox__stop(preprocessor.sandbox, NULL);
	return preprocessor.failed ? NULL : g_steal_pointer(&compiled);
}
