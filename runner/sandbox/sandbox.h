/*
 * A running container or guest that takes commands, one at a time. A command costs a fork, where
 * the engine's "exec" costs a quarter of a second, and a test step runs well over a hundred.
 */
#pragma once

#include "sandbox/guest.h"

#define FLOOD_MEGABYTES 256
#define FLOOD_LINES 5000000

struct sandbox;

/* Once a sandbox is not live, it runs nothing more, and every command ends at once. */
enum sandbox_state {
	SANDBOX_LIVE,
	SANDBOX_TIMED_OUT,
	SANDBOX_FLOODED, /* a command has printed more than it may */
	SANDBOX_INTERRUPTED,
	SANDBOX_LOST,
};

struct command {
	const char *const *argv;
	const char *const *env; /* "NAME=value"; may be NULL */
	const char *dir; /* may be NULL */
	const char *shown; /* in the log, in place of all this: "" for nothing, NULL for itself */
};

enum command_event {
	COMMAND_LINE,
	COMMAND_LATE,
	COMMAND_ENDED,
};

/* What sandbox__status() gives for a command that did not get to exit. */
#define EXIT_UNKNOWN (-1)
/* And for one whose program is missing. */
#define EXIT_NOT_FOUND 127

/*
 * Does @status mean that a signal from outside ended the command? SIGHUP is left out, because perf
 * exits with the same status, 129, for a wrong option.
 */
static inline bool exit__is_from_outside(int status)
{
	return status == 128 + SIGINT || status == 128 + SIGQUIT || status == 128 + SIGKILL ||
	       status == 128 + SIGTERM;
}

/*
 * Wait until the host has room for @container, whose strings are borrowed, and start it. It may
 * live for @seconds once it is up. Commands and their output go to @log, or nowhere.
 */
struct sandbox *sandbox__start(const struct engine *engine, const struct container *container,
			       unsigned int seconds, struct log *log, GError **error);

/*
 * The same for @guest, which is borrowed; its commands have the PATH @path. If its kernel panics or
 * hangs, the command under way ends, and the next one runs in a new guest.
 */
struct sandbox *sandbox__boot(const struct guest *guest, const char *path, unsigned int seconds,
			      struct log *log, GError **error);

/*
 * Another sandbox that is set up as @first was, and ends when that one's time is up. Only this may
 * be done with a sandbox while another thread uses it. NULL with no @error if the host has no room.
 */
struct sandbox *sandbox__start_another(const struct sandbox *first, struct log *log,
				       GError **error);

/* The guest kernel's panic or hang since the last call, or NULL. */
char *sandbox__take_panic(struct sandbox *sandbox);

/* Go on in a new container or guest, which has none of the files and processes of this one. */
void sandbox__restart(struct sandbox *sandbox);

/* Let it live for @seconds from now. */
void sandbox__renew(struct sandbox *sandbox, unsigned int seconds);

/* NULL for a guest. */
const struct engine *sandbox__engine(const struct sandbox *sandbox);

/* How often its container or guest has ended, and so lost its /tmp. */
unsigned int sandbox__reboots(const struct sandbox *sandbox);

/*
 * An emulated guest has one thread for all of its CPUs, and so takes one CPU slot. With @threads it
 * is booted anew with one for each, which is quicker where several are busy. A command can then end
 * with neither a status nor a panic, for a fault of QEMU's. Other sandboxes ignore this.
 */
void sandbox__use_threads(struct sandbox *sandbox, bool threads);

/* Note how busy the sandbox is, and how many processes it has started. A command may be running. */
void sandbox__sample_load(struct sandbox *sandbox);

/* Did it go on starting processes between the last two samples, and was it busy at the second? */
bool sandbox__made_progress(const struct sandbox *sandbox);

/* The engine's name for the container. */
const char *sandbox__name(const struct sandbox *sandbox);

/* Stop and free @sandbox. If it had been lost, @error says why. */
enum sandbox_state sandbox__stop(struct sandbox *sandbox, GError **error);

/* Write to @log, which may be NULL, from now on. Returns the log that it had. */
struct log *sandbox__swap_log(struct sandbox *sandbox, struct log *log);

bool sandbox__live(const struct sandbox *sandbox);

/* Start @command, having killed whatever earlier ones left running. */
void sandbox__begin(struct sandbox *sandbox, const struct command *command);

/* Wait until @deadline, by clock__now(), for a line of its stdout or stderr, or for its end. */
enum command_event sandbox__next(struct sandbox *sandbox, gint64 deadline, const char **line);

int sandbox__status(const struct sandbox *sandbox);

/* Kill the command's descendants, so that it can report on them; or the command too. */
void sandbox__kill_children(struct sandbox *sandbox);
void sandbox__kill_all(struct sandbox *sandbox);

/*
 * Run @command to its end, or kill it after @seconds, and return its status. *@output gets the
 * first 16 MB of what it printed, unless @output is NULL.
 */
int sandbox__run(struct sandbox *sandbox, const struct command *command, unsigned int seconds,
		 char **output);
