#include "exec/sandbox.h"

#include <gio/gfiledescriptorbased.h>
#include <unistd.h>

#include "util/file.h"
#include "util/lines.h"
#include "util/process.h"
#include "util/text.h"

/* Rootless podman copies a whole image at its first start, and at every start under vfs. */
#define START_SECONDS 900
#define STOP_SECONDS 10
#define OUTPUT_MAX (16 << 20)

/*
 * The container runs "gate | sh". The gate passes dm's input on to the shell, but for lines that
 * start with the marker $0: on those it kills every process but the ones listed, which the shell
 * cannot do while it waits for a command. When its input ends it kills them all, so a container
 * never outlives dm, however dm dies. Neither runs in the background, where the commands would
 * inherit an ignored SIGINT.
 */
static const char server[] =
	"exec 2>&1; " APPLY_EXTRA_PATH "; {"
	"  trap '' HUP INT QUIT TERM USR1 USR2 PIPE; read -r gate rest </proc/self/stat;"
	"  while IFS= read -r line; do case $line in"
	"    \"$0 \"*) for pid in /proc/[0-9]*; do pid=${pid#/proc/};"
	"      case \" 1 $gate $line \" in *\" $pid \"*) ;; *) kill -9 $pid;; esac; done;;"
	"    *) printf '%s\\n' \"$line\";;"
	"  esac; done; kill -9 -1;"
	"} 2>/dev/null | { sh; kill -9 -1 2>/dev/null; }";

struct sandbox {
	const struct engine *engine;
	struct log *log;
	char *name; /* the container's, and the marker of the lines that are not a command's */
	GSubprocess *client;
	FILE *complaints; /* the client's stderr */
	struct lines *lines;
	char *fragment; /* a last line that had no newline */
	char *logged_env; /* the log gives variables only when they change */
	enum sandbox_state state;
	gint64 deadline;
	char *shell_pids;
	long command_pid;
	bool running;
	int status;
};

G_GNUC_PRINTF(2, 3)
static void tell(struct sandbox *sandbox, const char *format, ...)
{
	va_list args;

	/* If this fails the container is gone, which the next read finds out. */
	va_start(args, format);
	g_output_stream_vprintf(g_subprocess_get_stdin_pipe(sandbox->client), NULL, NULL, NULL,
				format, args);
	va_end(args);
}

void sandbox__kill_children(struct sandbox *sandbox)
{
	tell(sandbox, "%s %s %ld\n", sandbox->name, sandbox->shell_pids, sandbox->command_pid);
}

void sandbox__kill_all(struct sandbox *sandbox)
{
	tell(sandbox, "%s %s\n", sandbox->name, sandbox->shell_pids);
}

bool sandbox__live(const struct sandbox *sandbox)
{
	return sandbox->state == SANDBOX_LIVE;
}

int sandbox__status(const struct sandbox *sandbox)
{
	return sandbox->status;
}

void sandbox__begin(struct sandbox *sandbox, const struct command *command)
{
	g_autofree char *argv = text__command(command->argv);
	g_autofree char *env = text__command(command->env);
	g_autofree char *dir = g_shell_quote(command->dir ?: "/");
	bool new_env = *env && g_strcmp0(env, sandbox->logged_env) != 0;
	g_autofree char *typed =
		g_strdup_printf("+ %s%s%s", new_env ? env : "", new_env ? " " : "", argv);
	g_autofree char *shown = text__printable(typed, -1);

	sandbox->status = EXIT_UNKNOWN;
	sandbox->running = sandbox__live(sandbox);
	if (!sandbox->running)
		return;
	log__line(sandbox->log, shown);
	text__set(&sandbox->logged_env, g_strdup(env));
	sandbox__kill_all(sandbox);
	tell(sandbox,
	     "(read -r pid rest </proc/self/stat; echo %s pid $pid; export PATH %s; "
	     "cd %s && exec %s) </dev/null; echo %s exit $?\n",
	     sandbox->name, env, dir, argv, sandbox->name);
}

/* Act on a line that holds the marker, and return what came before that. */
static const char *take_report(struct sandbox *sandbox, const char *line, const char *marker)
{
	const char *report = marker + strlen(sandbox->name);

	if (g_str_has_prefix(report, " pid ")) {
		sandbox->command_pid = (long)g_ascii_strtoll(report + 5, NULL, 10);
	} else if (g_str_has_prefix(report, " exit ")) {
		sandbox->status = (int)g_ascii_strtoll(report + 6, NULL, 10);
		sandbox->running = false;
	} else if (g_str_has_prefix(report, " shell ") && !sandbox->shell_pids) {
		sandbox->shell_pids = g_strdup(report + 7);
		sandbox->running = false;
	} else {
		return line; /* as in the output of ps */
	}
	text__set(&sandbox->fragment, g_strndup(line, marker - line));
	return *sandbox->fragment ? sandbox->fragment : NULL;
}

enum command_event sandbox__next(struct sandbox *sandbox, gint64 deadline, const char **line)
{
	while (sandbox->running && sandbox__live(sandbox)) {
		const char *marker;

		switch (lines__next(sandbox->lines, MIN(deadline, sandbox->deadline), line)) {
		case LINES_LINE:
			marker = g_strrstr(*line, sandbox->name);
			if (marker)
				*line = take_report(sandbox, *line, marker);
			if (!*line)
				break;
			log__line(sandbox->log, *line);
			return COMMAND_LINE;
		case LINES_LATE:
			if (deadline < sandbox->deadline)
				return COMMAND_LATE;
			sandbox->state = SANDBOX_TIMED_OUT;
			break;
		case LINES_INTERRUPTED:
			sandbox->state = SANDBOX_INTERRUPTED;
			break;
		case LINES_END:
			sandbox->state = SANDBOX_LOST;
			break;
		}
	}
	return COMMAND_ENDED;
}

int sandbox__run(struct sandbox *sandbox, const struct command *command, unsigned int seconds,
		 char **output)
{
	GString *text = g_string_new(NULL);
	gint64 deadline = seconds_from_now(seconds);
	enum command_event event;
	bool killed = false;
	const char *line;

	sandbox__begin(sandbox, command);
	while ((event = sandbox__next(sandbox, deadline, &line)) != COMMAND_ENDED) {
		if (event == COMMAND_LATE) {
			sandbox__kill_all(sandbox);
			killed = true;
			deadline = seconds_from_now(1);
		} else if (text->len < OUTPUT_MAX) {
			g_string_append_printf(text, "%s\n", line);
		}
	}
	*output = g_string_free(text, false);
	return killed ? EXIT_UNKNOWN : sandbox->status;
}

static bool spawn_client(struct sandbox *sandbox, const struct container *container, GError **error)
{
	g_autoptr(args_t) args = container__command(sandbox->engine, container, error);
	GSubprocessFlags flags = G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE;
	GInputStream *output;

	if (!args)
		return false;
	sandbox->complaints = tmpfile();
	if (!sandbox->complaints)
		return file__error("a temporary file", error);
	args__add(args, "--name", sandbox->name, container->image->id, "-c", server, sandbox->name);
	sandbox->client = process__spawn(args__strv(args), flags, sandbox->complaints, error);
	if (!sandbox->client)
		return false;
	output = g_subprocess_get_stdout_pipe(sandbox->client);
	sandbox->lines =
		lines__new(g_file_descriptor_based_get_fd(G_FILE_DESCRIPTOR_BASED(output)));
	return true;
}

struct sandbox *sandbox__start(const struct engine *engine, const struct container *container,
			       unsigned int seconds, struct log *log, GError **error)
{
	struct sandbox *sandbox = g_new(struct sandbox, 1);
	g_autofree char *uuid = g_uuid_string_random();
	const char *line;

	*sandbox = (struct sandbox){ engine, log, g_strconcat("dm-", uuid, NULL), .running = true,
				     .deadline = seconds_from_now(START_SECONDS) };
	if (!spawn_client(sandbox, container, error)) {
		sandbox__stop(sandbox, NULL);
		return NULL;
	}
	/* A test that signals its process group must not end the shell. */
	tell(sandbox, "trap : HUP INT QUIT TERM USR1 USR2; echo %s shell $$ $PPID\n",
	     sandbox->name);
	while (sandbox__next(sandbox, G_MAXINT64, &line) != COMMAND_ENDED)
		continue;
	if (!sandbox__live(sandbox)) {
		sandbox->state = SANDBOX_LOST;
		sandbox__stop(sandbox, error);
		return NULL;
	}
	sandbox->deadline = seconds_from_now(seconds);
	return sandbox;
}

/* Killing the client alone can leave its container running. */
static void end_container(struct sandbox *sandbox)
{
	g_autoptr(args_t) remove = engine__command(sandbox->engine, "rm");
	g_autoptr(GSubprocess) remover = NULL;

	g_output_stream_close(g_subprocess_get_stdin_pipe(sandbox->client), NULL, NULL);
	if (process__wait(sandbox->client, STOP_SECONDS) && sandbox->state != SANDBOX_LOST)
		return;
	args__add(remove, "--force", sandbox->name);
	remover = process__spawn(
		args__strv(remove),
		G_SUBPROCESS_FLAGS_STDOUT_SILENCE | G_SUBPROCESS_FLAGS_STDERR_SILENCE, NULL, NULL);
	if (remover)
		process__wait(remover, STOP_SECONDS);
}

static void explain_loss(struct sandbox *sandbox, GError **error)
{
	char text[4096] = "";
	g_autofree char *complaint = NULL;

	if (pread(fileno(sandbox->complaints), text, sizeof(text) - 1, 0) > 0)
		complaint = process__complaint(text);
	g_set_error(error, DM_ERROR, DM_ERROR_MACHINE, "the container %s: %s",
		    sandbox->shell_pids ? "ended early" : "did not start",
		    complaint ?: "it or its engine was killed");
}

enum sandbox_state sandbox__stop(struct sandbox *sandbox, GError **error)
{
	enum sandbox_state state = sandbox->state;

	if (sandbox->client)
		end_container(sandbox);
	if (state == SANDBOX_LOST)
		explain_loss(sandbox, error);
	lines__free(sandbox->lines);
	g_clear_object(&sandbox->client);
	g_clear_pointer(&sandbox->complaints, fclose);
	g_free(sandbox->name);
	g_free(sandbox->fragment);
	g_free(sandbox->logged_env);
	g_free(sandbox->shell_pids);
	g_free(sandbox);
	return state;
}
