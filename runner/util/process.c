#include "util/process.h"

#include <gio/gfiledescriptorbased.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/lines.h"
#include "util/strings.h"
#include "util/terminal.h"
#include "util/text.h"

#define STOP_SECONDS 5
#define TAIL_LINES 50
#define NO_COMPLAINT "it gave no reason"

static void new_session(gpointer orphan)
{
	setsid();
	prctl(PR_SET_PDEATHSIG, GPOINTER_TO_INT(orphan));
}

static GSubprocess *spawn(const char *const *argv, GSubprocessFlags flags, FILE *input,
			  FILE *stderr_file, enum orphan orphan, GError **error)
{
	g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(flags);

	if (!(flags & (G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDOUT_SILENCE)))
		g_subprocess_launcher_take_stdout_fd(launcher, dup(STDERR_FILENO));
	if (input)
		g_subprocess_launcher_take_stdin_fd(launcher, dup(fileno(input)));
	if (stderr_file)
		g_subprocess_launcher_take_stderr_fd(launcher, dup(fileno(stderr_file)));
	g_subprocess_launcher_set_child_setup(launcher, new_session, GINT_TO_POINTER(orphan), NULL);
	return g_subprocess_launcher_spawnv(launcher, argv, error);
}

GSubprocess *process__spawn(const char *const *argv, GSubprocessFlags flags, FILE *stderr_file,
			    enum orphan orphan, GError **error)
{
	return spawn(argv, flags, NULL, stderr_file, orphan, error);
}

static bool ends_within(GSubprocess *process, unsigned int seconds)
{
	GInputStream *output = g_subprocess_get_stdout_pipe(process);
	gint64 deadline = seconds_from_now(seconds);
	char discarded[1 << 16];

	while (g_subprocess_get_identifier(process)) {
		if (clock__now() > deadline)
			return false;
		if (!output || g_pollable_input_stream_read_nonblocking(
				       G_POLLABLE_INPUT_STREAM(output), discarded,
				       sizeof(discarded), NULL, NULL) <= 0)
			g_usleep(2000);
	}
	return true;
}

bool process__wait(GSubprocess *process, unsigned int seconds)
{
	if (ends_within(process, seconds))
		return true;
	g_subprocess_force_exit(process);
	return false;
}

void process__end(GSubprocess *process, unsigned int seconds)
{
	g_autofree char *pid = g_strdup(g_subprocess_get_identifier(process));

	if (!pid || ends_within(process, seconds))
		return;
	kill(-(pid_t)g_ascii_strtoll(pid, NULL, 10), SIGTERM);
	process__wait(process, STOP_SECONDS);
}

unsigned int processes__signal(const char *word, int signal)
{
	g_auto(GStrv) pids = file__list("/proc");
	unsigned int count = 0;

	for_each_string(pid, pids) {
		g_autofree char *path = g_build_filename("/proc", pid, "cmdline", NULL);
		g_autoptr(GBytes) words = g_ascii_isdigit(*pid) ? file__bytes(path) : NULL;

		if (words && memmem(g_bytes_get_data(words, NULL), g_bytes_get_size(words), word,
				    strlen(word) + 1))
			count += !kill((pid_t)g_ascii_strtoll(pid, NULL, 10), signal);
	}
	return count;
}

char *process__error_line(const char *stderr_text)
{
	g_auto(GStrv) lines = text__lines(stderr_text);
	const char *best = NO_COMPLAINT;
	bool is_error = false;

	for_each_string(line, lines) {
		bool says_error = strcasestr(line, "error") || g_str_has_prefix(line, "fatal:");

		/* perf prints "Error:" on a line of its own, and then what it is. */
		if (says_error || !is_error || !strcmp(best, "Error:"))
			best = line;
		is_error |= says_error;
	}
	return text__one_line(best);
}

char *process__error_line_in(FILE *stderr_file)
{
	char text[1 << 16] = "";
	off_t size = lseek(fileno(stderr_file), 0, SEEK_END);

	if (pread(fileno(stderr_file), text, sizeof(text) - 1,
		  MAX(size + 1 - (off_t)sizeof(text), 0)) <= 0)
		return NULL;
	return process__error_line(text);
}

int process__pipe_fd(gpointer stream)
{
	return g_file_descriptor_based_get_fd(G_FILE_DESCRIPTOR_BASED(stream));
}

bool process__is_installed(const char *program)
{
	g_autofree char *path = g_find_program_in_path(program);

	return path;
}

static char *to_text(GBytes *bytes)
{
	return g_strchomp(g_strndup(g_bytes_get_data(bytes, NULL) ?: "", g_bytes_get_size(bytes)));
}

/*
 * This avoids g_subprocess_wait() and g_subprocess_communicate(). Their temporary GMainContext can
 * be freed by GLib's worker thread while it is in use, which aborts the program.
 */
static bool wait_for_exit(GSubprocess *process, GError **error)
{
	for (gulong pause = 100; g_subprocess_get_identifier(process);
	     pause = MIN(pause * 2, 10000)) {
		if (interrupted(error))
			return false;
		g_usleep(pause);
	}
	return true;
}

static GBytes *run_for_bytes(const char *const *argv, const char *name, FILE *input, GError **error)
{
	g_autoptr(FILE) errors = fdopen(memfd_create("stderr", MFD_CLOEXEC), "r");
	g_autoptr(GOutputStream) out = g_memory_output_stream_new_resizable();
	g_autoptr(GSubprocess) process = NULL;
	g_autofree char *error_line = NULL;

	if (!errors)
		return bad_machine_ptr(error, "%s: %s", name, g_strerror(errno));
	process = spawn(argv, G_SUBPROCESS_FLAGS_STDOUT_PIPE, input, errors, ORPHAN_ASKED, error);
	if (!process)
		return NULL;
	if (g_output_stream_splice(out, g_subprocess_get_stdout_pipe(process),
				   G_OUTPUT_STREAM_SPLICE_CLOSE_TARGET, interrupt__cancellable(),
				   error) < 0 ||
	    !wait_for_exit(process, error)) {
		process__end(process, 0);
		return NULL;
	}
	if (g_subprocess_get_successful(process))
		return g_memory_output_stream_steal_as_bytes(G_MEMORY_OUTPUT_STREAM(out));
	error_line = process__error_line_in(errors);
	return bad_machine_ptr(error, "%s failed: %s", name, error_line ?: NO_COMPLAINT);
}

GBytes *process__bytes(const char *const *argv, GError **error)
{
	return run_for_bytes(argv, argv[0], NULL, error);
}

char *process__filter(const char *const *argv, GBytes *input, GError **error)
{
	g_autoptr(FILE) file = fdopen(memfd_create("stdin", MFD_CLOEXEC), "w+");
	g_autoptr(GBytes) output = NULL;
	size_t size;
	const char *bytes = g_bytes_get_data(input, &size);

	if (!file || (size && !fwrite(bytes, size, 1, file)) || fseek(file, 0, SEEK_SET)) {
		file__error(argv[0], error);
		return NULL;
	}
	output = run_for_bytes(argv, argv[0], file, error);
	return output ? to_text(output) : NULL;
}

char *process__output(const char *const *argv, GError **error)
{
	g_autoptr(GBytes) output = process__bytes(argv, error);

	return output ? to_text(output) : NULL;
}

char *process__ask(const char *const *argv, unsigned int seconds, GError **error)
{
	gint64 deadline = seconds_from_now(seconds);
	g_autoptr(GPtrArray) args = strings__new(STRV("timeout", "--signal=KILL"));
	g_autoptr(GError) problem = NULL;
	g_autoptr(GBytes) output = NULL;

	strings__printf(args, "%u", seconds);
	strings__extend(args, argv);
	output = run_for_bytes(strings__strv(args), argv[0], NULL, &problem);
	if (!output && clock__now() >= deadline)
		bad_machine(error, "%s hangs: \"%s %s\" gave no answer in %u s", argv[0], argv[0],
			    argv[1], seconds);
	else if (!output)
		g_propagate_error(error, g_steal_pointer(&problem));
	return output ? to_text(output) : NULL;
}

/* Keep the last lines of its output in @tail. */
static void follow(GSubprocess *process, const char *title, GPtrArray *tail)
{
	g_autoptr(lines_t) lines =
		lines__new(process__pipe_fd(g_subprocess_get_stdout_pipe(process)));
	gint64 start = clock__now(), quiet_until = seconds_from_now(QUIET_SECONDS);
	enum lines_event event;
	const char *line;

	while ((event = lines__next(lines, seconds_from_now(1), &line)) == LINES_LINE ||
	       event == LINES_LATE) {
		unsigned int spent = (clock__now() - start) / G_USEC_PER_SEC;
		g_autofree char *latest = NULL;

		if (event == LINES_LINE && *line)
			strings__add(tail, line);
		if (tail->len > TAIL_LINES)
			g_ptr_array_remove_index(tail, 0);
		latest = text__one_line(tail->len ? tail->pdata[tail->len - 1] : "");
		terminal__status("%u:%02u %s: %s", spent / 60, spent % 60, title, latest);
		if (!terminal__is_live(stderr) && clock__now() >= quiet_until) {
			say("%u:%02u so far  %s", spent / 60, spent % 60, title);
			quiet_until = seconds_from_now(QUIET_SECONDS);
		}
	}
	terminal__clear_status();
}

bool process__run(const char *const *argv, const char *title, GError **error)
{
	g_autoptr(GSubprocess) process = process__spawn(
		argv, G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE, NULL,
		ORPHAN_ASKED, error);
	g_autoptr(GPtrArray) tail = strings__new(NULL);

	if (!process)
		return false;
	follow(process, title, tail);
	if (!wait_for_exit(process, error)) {
		process__end(process, 0);
		return false;
	}
	if (g_subprocess_get_successful(process))
		return true;
	for_each_string(line, strings__strv(tail))
		fprintf(stderr, "%s\n", line);
	return bad_machine(error, "%s failed; its last messages are above", argv[0]);
}

/* It stays in dm's session, so that it can ask for a password. */
bool process__feed(const char *const *argv, FILE *input, unsigned int seconds, GError **error)
{
	g_autoptr(GSubprocessLauncher) launcher =
		g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_NONE);
	g_autoptr(GSubprocess) process = NULL;

	g_subprocess_launcher_take_stdin_fd(launcher, dup(fileno(input)));
	g_subprocess_launcher_take_stdout_fd(launcher, dup(STDERR_FILENO));
	process = g_subprocess_launcher_spawnv(launcher, argv, error);
	if (!process)
		return false;
	if (!process__wait(process, seconds))
		return bad_machine(error, "%s did not finish in %u s", argv[0], seconds);
	return g_subprocess_get_successful(process) || bad_machine(error, "%s failed", argv[0]);
}
