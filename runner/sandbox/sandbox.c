#include "sandbox/sandbox.h"

#include "sandbox/capacity.h"
#include "sandbox/guest.h"
#include "sandbox/owner.h"

#define BOOT_SECONDS 120
#define STOP_SECONDS 10
#define HASTE_SECONDS 3 /* the same after an interrupt */
/* A guest that has not obeyed a kill after this long is hung. */
#define DEAF_SECONDS 30
#define OOPS_SECONDS 10
#define OUTPUT_MAX (16 << 20)
#define HEARTBEAT_SECONDS 1
/* The kernel starts a few threads by itself, and a loop that sleeps adds a little load. */
#define PROGRESS_PROCESSES 10
#define PROGRESS_LOAD 0.7

/* Tells a command that is silent from an engine that hangs. Times are by clock__now(). */
struct heartbeat {
	gint64 heard;
	gint64 asked; /* 0 unless an answer is due */
	off_t size; /* of the client's stderr, when it was asked */
	bool stopped;
};

/* From /proc/loadavg. */
struct load {
	double last_minute;
	gint64 last_pid;
};

struct sandbox {
	const struct engine *engine;
	struct log *log;
	char *name; /* the container's, and the marker of the lines that are not a command's */
	struct container container;
	struct lease *room, *user; /* the second is NULL unless locked memory is short */
	GSubprocess *client;
	FILE *stderr_file; /* the client's stderr */
	struct lines *lines;
	char *fragment; /* a last line that had no newline */
	char *logged_env; /* the log gives variables only when they change */
	enum sandbox_state state;
	gint64 deadline;
	char *shell_pids;
	long command_pid;
	bool running;
	int status;
	guint64 lines_said, bytes_said; /* by the command */
	struct heartbeat heartbeat;
	struct load loads[2]; /* the latest last */
	/* For a guest */
	const struct guest *guest;
	struct console *console;
	char *console_path;
	const char *path;
	gint64 deaf_at;
	char *panic;
	unsigned int reboots;
	bool threads;
};

static void send_command(struct sandbox *sandbox, const char *format, ...)
{
	va_list args;

	/* If this fails the container is gone, which the next read finds out. */
	va_start(args, format);
	g_output_stream_vprintf(g_subprocess_get_stdin_pipe(sandbox->client), NULL, NULL, NULL,
				format, args);
	va_end(args);
}

/*
 * The container runs "gate | sh". The gate passes dm's input on to the shell, but for lines that
 * start with the marker $0: on those it kills every process but the ones listed, which the shell
 * cannot do while it waits for a command. When its input ends it kills them all, so a container
 * never outlives dm, however dm dies. Neither runs in the background, where the commands would
 * inherit an ignored SIGINT. The gate answers the marker alone with an empty line on the real
 * stderr, and the marker and "?" with the load, among the shell's output.
 */
static const char server[] =
	"exec 3>&2 2>&1 4>&1; " APPLY_EXTRA_PATH "; {"
	"  trap '' HUP INT QUIT TERM USR1 USR2 PIPE; read -r gate rest </proc/self/stat;"
	"  while IFS= read -r line; do case $line in"
	"    \"$0 \"*) for pid in /proc/[0-9]*; do pid=${pid#/proc/};"
	"      case \" 1 $gate $line \" in *\" $pid \"*) ;; *) kill -9 $pid;; esac; done;;"
	"    \"$0\") echo >&3;;"
	"    \"$0?\") read -r load </proc/loadavg; echo \"$0 load $load\" >&4;;"
	"    *) printf '%s\\n' \"$line\";;"
	"  esac; done; kill -9 -1;"
	"} 2>/dev/null | { sh 3>&- 4>&-; kill -9 -1 2>/dev/null; }";

/* What a spare user leaves in the work folder must be removable by its group, which is dm's. */
#define AS_SPARE_USER "umask 002; %s; chmod -R g+rwX " WORK_DIR " 2>/dev/null"

/* These mounts are the container's own. If one fails, the tests that need it say so. */
#define AS_HOSTS_ROOT                                                                                  \
	"{ mount -t tracefs tracefs /sys/kernel/tracing; mount -t debugfs debugfs /sys/kernel/debug; " \
	"mount -t bpf bpf /sys/fs/bpf; } 2>/dev/null; %s"

static void drop_client(struct sandbox *sandbox)
{
	if (sandbox->guest && sandbox->client) {
		g_subprocess_force_exit(sandbox->client);
		process__wait(sandbox->client, STOP_SECONDS);
	}
	g_clear_pointer(&sandbox->lines, lines__free);
	g_clear_object(&sandbox->client);
}

static bool spawn_client(struct sandbox *sandbox, const GPtrArray *args, GError **error)
{
	GSubprocessFlags flags = G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE;

	sandbox->stderr_file = sandbox->stderr_file ?: tmpfile();
	if (!sandbox->stderr_file)
		return file__error("a temporary file", error);
	sandbox->client = process__spawn(strings__strv(args), flags, sandbox->stderr_file,
					 sandbox->guest ? ORPHAN_KILLED : ORPHAN_LEFT, error);
	if (!sandbox->client)
		return false;
	sandbox->lines =
		lines__new(process__pipe_fd(g_subprocess_get_stdout_pipe(sandbox->client)));
	return true;
}

/* The sandbox is lost unless its shell answers by @deadline. */
static void await_shell(struct sandbox *sandbox, gint64 deadline)
{
	const char *line;

	sandbox->running = true;
	sandbox->deaf_at = G_MAXINT64;
	/* A test that signals its process group must not end the shell. */
	send_command(sandbox, "trap : HUP INT QUIT TERM USR1 USR2; echo %s shell $$ $PPID\n",
		     sandbox->name);
	while (sandbox__next(sandbox, deadline, &line) == COMMAND_LINE)
		continue;
	sandbox->heartbeat.stopped =
		!sandbox->guest && !sandbox->shell_pids && sandbox__live(sandbox);
	if (!sandbox->shell_pids && sandbox->state != SANDBOX_TIMED_OUT)
		sandbox->state = SANDBOX_LOST;
}

/*
 * Start the guest, for the first time or again. It is lost unless it is up by @deadline. The
 * guest's init has its shell evaluate one line.
 */
static void boot_guest(struct sandbox *sandbox, gint64 deadline, GError **error)
{
	g_autoptr(GPtrArray) args =
		guest__command(sandbox->guest, sandbox->console_path, sandbox->threads);
	g_autofree char *path = g_shell_quote(sandbox->path);
	g_autofree char *serve = text__command(STRV("/bin/sh", "-c", server, sandbox->name));

	g_clear_pointer(&sandbox->shell_pids, g_free);
	if (!spawn_client(sandbox, args, error)) {
		sandbox->state = SANDBOX_LOST;
		return;
	}
	send_command(sandbox, "export HOME=/tmp PATH=%s; exec %s\n", path, serve);
	await_shell(sandbox, deadline);
}

void sandbox__kill_children(struct sandbox *sandbox)
{
	send_command(sandbox, "%s %s %ld\n", sandbox->name, sandbox->shell_pids,
		     sandbox->command_pid);
}

void sandbox__kill_all(struct sandbox *sandbox)
{
	send_command(sandbox, "%s %s\n", sandbox->name, sandbox->shell_pids);
	if (sandbox->guest && sandbox->running)
		sandbox->deaf_at = MIN(sandbox->deaf_at, seconds_from_now(DEAF_SECONDS));
}

const char *sandbox__name(const struct sandbox *sandbox)
{
	return sandbox->name;
}

const struct engine *sandbox__engine(const struct sandbox *sandbox)
{
	return sandbox->engine;
}

unsigned int sandbox__reboots(const struct sandbox *sandbox)
{
	return sandbox->reboots;
}

void sandbox__use_threads(struct sandbox *sandbox, bool threads)
{
	if (!sandbox->guest || sandbox->guest->kvm || sandbox->guest->machine->one_cpu ||
	    sandbox->threads == threads)
		return;
	log__line(sandbox->log, threads ? "=== dm: a new guest, with a thread for each CPU ===" :
					  "=== dm: a new guest, with one thread ===");
	sandbox->threads = threads;
	sandbox->reboots++;
	drop_client(sandbox);
}

void sandbox__sample_load(struct sandbox *sandbox)
{
	sandbox->loads[0] = sandbox->loads[1];
	sandbox->loads[1] = (struct load){ 0 };
	send_command(sandbox, "%s?\n", sandbox->name);
}

bool sandbox__made_progress(const struct sandbox *sandbox)
{
	const struct load *loads = sandbox->loads;

	return loads[0].last_pid && loads[1].last_minute >= PROGRESS_LOAD &&
	       ABS(loads[1].last_pid - loads[0].last_pid) >= PROGRESS_PROCESSES;
}

char *sandbox__take_panic(struct sandbox *sandbox)
{
	return g_steal_pointer(&sandbox->panic);
}

struct log *sandbox__swap_log(struct sandbox *sandbox, struct log *log)
{
	struct log *old = sandbox->log;

	sandbox->log = log;
	return old;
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
	g_autofree char *typed = g_strdup_printf("+ %s%s%s", new_env ? env : "", new_env ? " " : "",
						 command->shown ?: argv);
	g_autofree char *shown = text__printable(typed, -1);

	if (sandbox__live(sandbox) && !sandbox->client)
		boot_guest(sandbox, seconds_from_now(BOOT_SECONDS), NULL);
	sandbox->status = EXIT_UNKNOWN;
	sandbox->running = false;
	if (!sandbox__live(sandbox))
		return;
	if (g_strcmp0(command->shown, "") != 0)
		log__line(sandbox->log, shown);
	text__set(&sandbox->logged_env, g_strdup(env));
	sandbox__kill_all(sandbox);
	sandbox->running = true;
	sandbox->deaf_at = G_MAXINT64;
	sandbox->lines_said = sandbox->bytes_said = 0;
	send_command(sandbox,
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
	} else if (g_str_has_prefix(report, " load ")) {
		sandbox->loads[1].last_minute = g_ascii_strtod(report + 6, NULL);
		sandbox->loads[1].last_pid = g_ascii_strtoll(strrchr(report, ' '), NULL, 10);
	} else if (g_str_has_prefix(report, " shell ") && !sandbox->shell_pids) {
		sandbox->shell_pids = g_strdup(report + 7);
		sandbox->running = false;
	} else {
		return line; /* as in the output of ps */
	}
	text__set(&sandbox->fragment, g_strndup(line, marker - line));
	return *sandbox->fragment ? sandbox->fragment : NULL;
}

/*
 * The guest has ended or hung. Blame its kernel only if it had booted and the console shows a
 * panic.
 */
static void lose_guest(struct sandbox *sandbox, const char *sign)
{
	g_autofree char *panic = sandbox->shell_pids ? console__take_panic(sandbox->console) : NULL;

	drop_client(sandbox);
	sandbox->running = false;
	if (!panic && !sign) {
		sandbox->state = SANDBOX_LOST;
		return;
	}
	sandbox->reboots++;
	if (panic && sandbox->threads && guest__is_emulators_fault(panic))
		log__line(sandbox->log,
			  "=== dm: that oops is QEMU's fault, and does not count ===");
	else
		sandbox->panic = sandbox->panic ?: g_strdup(panic ?: sign);
}

/* One CPU can end a command while the other still prints an oops. See whether that is fatal. */
static void await_oops(struct sandbox *sandbox)
{
	gint64 deadline = seconds_from_now(OOPS_SECONDS);
	enum lines_event event;
	const char *line;

	while ((event = lines__next(sandbox->lines, deadline, &line)) == LINES_LINE)
		continue;
	console__drain(sandbox->console, sandbox->log);
	if (event == LINES_END)
		lose_guest(sandbox, NULL);
	else
		g_free(console__take_panic(sandbox->console));
}

static void send_heartbeat(struct sandbox *sandbox)
{
	struct heartbeat *heartbeat = &sandbox->heartbeat;
	gint64 now = clock__now();
	struct stat st = { 0 };

	fstat(fileno(sandbox->stderr_file), &st);
	if (heartbeat->asked && st.st_size == heartbeat->size) {
		heartbeat->stopped =
			now - heartbeat->asked > sandbox->engine->timeout * G_TIME_SPAN_SECOND;
		sandbox->state = heartbeat->stopped ? SANDBOX_LOST : SANDBOX_LIVE;
		return;
	}
	*heartbeat = (struct heartbeat){
		.heard = heartbeat->asked ? now : heartbeat->heard,
		.asked = now,
		.size = st.st_size,
	};
	send_command(sandbox, "%s\n", sandbox->name);
}

/* A time-out counts against the source, so first make sure that the engine is still responding. */
static gint64 handle_time_out(const struct sandbox *sandbox)
{
	bool heard = clock__now() - sandbox->heartbeat.heard <
		     G_TIME_SPAN_SECOND * HEARTBEAT_SECONDS * 2;

	return sandbox->guest || heard ? sandbox->deadline : G_MAXINT64;
}

/* Returns the part of @line that the command printed, or NULL. */
static const char *take_line(struct sandbox *sandbox, const char *line)
{
	const char *marker = g_strrstr(line, sandbox->name);

	sandbox->heartbeat = (struct heartbeat){ .heard = clock__now() };
	sandbox->bytes_said += strlen(line) + 1;
	if (++sandbox->lines_said > FLOOD_LINES || sandbox->bytes_said >> 20 >= FLOOD_MEGABYTES)
		sandbox->state = SANDBOX_FLOODED;
	return marker ? take_report(sandbox, line, marker) : line;
}

enum command_event sandbox__next(struct sandbox *sandbox, gint64 deadline, const char **line)
{
	while (sandbox->running && sandbox__live(sandbox)) {
		gint64 limit = MIN(handle_time_out(sandbox), sandbox->deaf_at);
		gint64 beat = !sandbox->guest && sandbox->shell_pids ?
				      seconds_from_now(HEARTBEAT_SECONDS) :
				      G_MAXINT64;
		enum lines_event event =
			lines__next(sandbox->lines, MIN(MIN(deadline, limit), beat), line);

		if (sandbox->guest)
			console__drain(sandbox->console, sandbox->log);
		switch (event) {
		case LINES_LINE:
			*line = take_line(sandbox, *line);
			if (!*line)
				break;
			log__line(sandbox->log, *line);
			return COMMAND_LINE;
		case LINES_LATE:
			if (beat != G_MAXINT64 && MIN(beat, deadline) < limit)
				send_heartbeat(sandbox);
			if (beat < MIN(deadline, limit))
				break;
			if (deadline < limit)
				return COMMAND_LATE;
			if (limit < sandbox->deadline)
				lose_guest(sandbox, "the guest's kernel hung");
			else
				sandbox->state = SANDBOX_TIMED_OUT;
			break;
		case LINES_INTERRUPTED:
			sandbox->state = SANDBOX_INTERRUPTED;
			break;
		case LINES_END:
			if (sandbox->guest)
				lose_guest(sandbox, NULL);
			else
				sandbox->state = SANDBOX_LOST;
			break;
		}
	}
	if (sandbox__live(sandbox) && sandbox->guest && sandbox->client &&
	    console__alarmed(sandbox->console))
		await_oops(sandbox);
	return COMMAND_ENDED;
}

int sandbox__run(struct sandbox *sandbox, const struct command *command, unsigned int seconds,
		 char **output)
{
	g_autoptr(GString) text = g_string_new(NULL);
	enum command_event event;
	bool killed = false;
	const char *line;
	gint64 deadline;

	sandbox__begin(sandbox, command);
	deadline = seconds_from_now(seconds); /* not before: that may have booted a guest */
	while ((event = sandbox__next(sandbox, deadline, &line)) != COMMAND_ENDED) {
		if (event == COMMAND_LATE) {
			sandbox__kill_all(sandbox);
			killed = true;
			deadline = seconds_from_now(1);
		} else if (text->len < OUTPUT_MAX) {
			g_string_append_printf(text, "%s\n", line);
		}
	}
	if (output)
		*output = g_strdup(text->str);
	return killed ? EXIT_UNKNOWN : sandbox->status;
}

static char *make_name(void)
{
	g_autofree char *uuid = g_uuid_string_random();

	return g_strconcat("dm-", uuid, NULL);
}

static struct sandbox *sandbox__new(struct log *log)
{
	struct sandbox *sandbox = g_new(struct sandbox, 1);

	*sandbox = (struct sandbox){ .log = log, .name = make_name(), .deadline = G_MAXINT64 };
	return sandbox;
}

/*
 * Returns @sandbox, with @seconds to live; or NULL, with @problem or else why it is not up, unless
 * that is for want of room.
 */
static struct sandbox *finish_start(struct sandbox *sandbox, unsigned int seconds, GError *problem,
				    GError **error)
{
	if (!problem && sandbox->room && sandbox__live(sandbox)) {
		sandbox->deadline = seconds_from_now(seconds);
		return sandbox;
	}
	sandbox__stop(sandbox, problem ? NULL : error);
	if (problem)
		g_propagate_error(error, problem);
	return NULL;
}

/* A step's first sandbox waits for room. Any other is done without, if there is none. */
typedef struct lease *lease_taker(const char *pool, unsigned int size, GError **error);

/* Without spare user ids, this user's containers that record must take turns. */
static bool take_user(struct sandbox *sandbox, lease_taker *take, GError **error)
{
	struct container *container = &sandbox->container;
	g_autofree char *own = g_strdup_printf("recorder-%u", geteuid());

	if (!container->perf_events || container->user != USER_BUILDER ||
	    !container->output_read_only || !capacity__locked_memory_is_short())
		return true;
	if (!engine__has_spare_uids(sandbox->engine)) {
		sandbox->user = take(own, 1, error);
		return sandbox->user;
	}
	sandbox->user = take("uid", SPARE_UIDS, error);
	if (sandbox->user)
		container->spare_uid = SPARE_UID(sandbox->user->number);
	return sandbox->user;
}

static bool run_container(struct sandbox *sandbox, GError **error)
{
	const struct container *container = &sandbox->container;
	g_autoptr(GPtrArray) args = container__command(sandbox->engine, container, error);
	g_autoptr(lease_t) turn =
		args ? engine__wait_for_turn(interrupt__cancellable(), error) : NULL;

	if (!turn)
		return false;
	strings__add(args, "--name", sandbox->name, container->image->id, "-c");
	if (container->privileged)
		strings__printf(args, AS_HOSTS_ROOT, server);
	else
		strings__printf(args, container->spare_uid ? AS_SPARE_USER : "%s", server);
	strings__add(args, sandbox->name);
	if (!spawn_client(sandbox, args, error))
		return false;
	await_shell(sandbox, seconds_from_now(sandbox->engine->start_timeout));
	return true;
}

static struct sandbox *start_container(const struct engine *engine,
				       const struct container *container, lease_taker *take,
				       unsigned int seconds, struct log *log, GError **error)
{
	g_autofree char *pool = g_strdup_printf("container-%u", geteuid());
	struct sandbox *sandbox = sandbox__new(log);
	GError *problem = NULL;

	sandbox->engine = engine;
	sandbox->container = *container;
	if (take_user(sandbox, take, &problem))
		sandbox->room = take(pool, capacity__get()->containers, &problem);
	if (sandbox->room)
		run_container(sandbox, &problem);
	return finish_start(sandbox, seconds, problem, error);
}

struct sandbox *sandbox__start(const struct engine *engine, const struct container *container,
			       unsigned int seconds, struct log *log, GError **error)
{
	return start_container(engine, container, lease__wait, seconds, log, error);
}

static struct sandbox *start_guest(const struct guest *guest, const char *path, lease_taker *take,
				   unsigned int seconds, struct log *log, GError **error)
{
	struct sandbox *sandbox = sandbox__new(log);
	GError *problem = NULL;

	sandbox->guest = guest;
	sandbox->path = path;
	sandbox->console_path = g_build_filename(guest->scratch, sandbox->name, NULL);
	sandbox->room = take("guest", capacity__get()->guests, &problem);
	if (sandbox->room)
		sandbox->console = console__open(sandbox->console_path, &problem);
	if (sandbox->console)
		boot_guest(sandbox, seconds_from_now(MIN(seconds, BOOT_SECONDS)), &problem);
	return finish_start(sandbox, seconds, problem, error);
}

struct sandbox *sandbox__boot(const struct guest *guest, const char *path, unsigned int seconds,
			      struct log *log, GError **error)
{
	return start_guest(guest, path, lease__wait, seconds, log, error);
}

struct sandbox *sandbox__start_another(const struct sandbox *first, struct log *log, GError **error)
{
	struct sandbox *another = first->guest ? start_guest(first->guest, first->path, lease__try,
							     BOOT_SECONDS, log, error) :
						 start_container(first->engine, &first->container,
								 lease__try, 0, log, error);

	if (another)
		another->deadline = first->deadline;
	return another;
}

/* podman's monitor has the container's name among its arguments, and outlives the clean-up. */
static bool await_clean_up(const struct sandbox *sandbox, gint64 deadline)
{
	while (processes__signal(sandbox->name, 0)) {
		if (clock__now() > deadline)
			return false;
		g_usleep(G_USEC_PER_SEC / 100);
	}
	return true;
}

/* Killing the client alone can leave its container running. */
static void end_container(struct sandbox *sandbox)
{
	g_autoptr(GPtrArray) remove = engine__command(sandbox->engine, "rm");
	g_autoptr(lease_t) turn G_GNUC_UNUSED = NULL;
	g_autoptr(GSubprocess) remover = NULL;
	unsigned int seconds = sandbox->engine->timeout;

	if (sandbox->running && sandbox->shell_pids)
		sandbox__kill_all(sandbox);
	turn = engine__wait_for_turn(NULL, NULL);
	if (interrupted(NULL))
		seconds = HASTE_SECONDS;
	else if (!sandbox__live(sandbox))
		seconds = MIN(seconds, STOP_SECONDS);
	g_output_stream_close(g_subprocess_get_stdin_pipe(sandbox->client), NULL, NULL);
	if (process__wait(sandbox->client, seconds) && sandbox->state != SANDBOX_LOST &&
	    await_clean_up(sandbox, seconds_from_now(seconds)))
		return;
	strings__add(remove, "--force", sandbox->name);
	remover = process__spawn(strings__strv(remove),
				 G_SUBPROCESS_FLAGS_STDOUT_SILENCE |
					 G_SUBPROCESS_FLAGS_STDERR_SILENCE,
				 NULL, ORPHAN_LEFT, NULL);
	if (!remover || !process__wait(remover, seconds) || !g_subprocess_get_successful(remover))
		owner__abandon();
}

void sandbox__restart(struct sandbox *sandbox)
{
	if (!sandbox__live(sandbox) || !sandbox->client)
		return;
	sandbox->reboots++;
	if (sandbox->guest) { /* the next command boots one */
		drop_client(sandbox);
		return;
	}
	end_container(sandbox);
	drop_client(sandbox);
	g_clear_pointer(&sandbox->stderr_file, fclose);
	g_clear_pointer(&sandbox->shell_pids, g_free);
	text__set(&sandbox->name, make_name());
	sandbox->heartbeat = (struct heartbeat){ 0 };
	if (!run_container(sandbox, NULL))
		sandbox->state = interrupted(NULL) ? SANDBOX_INTERRUPTED : SANDBOX_LOST;
}

void sandbox__renew(struct sandbox *sandbox, unsigned int seconds)
{
	sandbox->deadline = seconds_from_now(seconds);
}

static void set_lost_error(struct sandbox *sandbox, GError **error)
{
	g_autofree char *error_line =
		sandbox->stderr_file ? process__error_line_in(sandbox->stderr_file) : NULL;

	if (sandbox->heartbeat.stopped) {
		bad_machine(error, "the container or its engine hangs: it gave no answer in %u s",
			    sandbox->shell_pids ? sandbox->engine->timeout :
						  sandbox->engine->start_timeout);
	} else if (!sandbox->guest) {
		bad_machine(error, "the container %s: %s",
			    sandbox->shell_pids ? "ended early" : "did not start",
			    error_line ?: "it or its engine was killed");
	} else if (sandbox->shell_pids) {
		bad_machine(error, "the guest ended early: %s",
			    error_line ?: "it was reset, or QEMU was killed");
	} else {
		g_autofree char *gist = console__take_summary(sandbox->console);
		const char *why = gist ?: error_line;

		bad_machine(error, "the guest did not boot%s: %s",
			    sandbox->client ? " in time" : "", why ?: "its console is silent");
	}
}

enum sandbox_state sandbox__stop(struct sandbox *sandbox, GError **error)
{
	enum sandbox_state state = sandbox->state;

	if (sandbox->client && !sandbox->guest)
		end_container(sandbox);
	if (state == SANDBOX_LOST)
		set_lost_error(sandbox, error);
	drop_client(sandbox);
	console__close(sandbox->console);
	g_free(sandbox->console_path);
	lease__free(sandbox->room);
	lease__free(sandbox->user);
	g_free(sandbox->panic);
	g_clear_pointer(&sandbox->stderr_file, fclose);
	g_free(sandbox->name);
	g_free(sandbox->fragment);
	g_free(sandbox->logged_env);
	g_free(sandbox->shell_pids);
	g_free(sandbox);
	return state;
}
