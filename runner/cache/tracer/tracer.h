/*
 * The tracer and its library are compiled in the image, and need only libc. CONTRIBUTING.md says
 * what they are for. The trace leaves out /usr, /lib, /bin and /etc, which the image's id covers.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events.h"

/*
 * The kernel keeps each process's action for us, in a limit that it no longer enforces. Unlike a
 * variable of the environment, that survives "env -i". Its value is number * ROLES + role.
 */
#define ACTION_LIMIT RLIMIT_LOCKS

enum role {
	ROLE_MAKE, /* each program that it starts begins a command */
	ROLE_COMMAND_START, /* that program */
	ROLE_COMMAND,
	ROLE_TOOL_START,
	ROLE_TOOL,
	ROLES,
};

static inline bool is_in_tool(enum role role)
{
	return role == ROLE_TOOL_START || role == ROLE_TOOL;
}

/* An old image's headers lack it. */
#ifndef SYS_openat2
#define SYS_openat2 437
#endif

/* These stand where a call such as openat() takes a folder, which an absolute path does without. */
#define AT_UNTRACED (-4001) /* the tracer is spared this call */
#define AT_EVENT (-4002) /* readlinkat(AT_EVENT, text) adds an event, whose letter comes first */
#define AT_QUESTION (-4003) /* readlinkat(AT_QUESTION, kind) returns dm's answer */

static inline bool is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

static inline bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* Put the folder of the absolute @path in @folder, which has PATH_MAX bytes, and return that. */
static inline char *folder_of(const char *path, char *folder)
{
	snprintf(folder, PATH_MAX, "%.*s", (int)(strrchr(path, '/') - path), path);
	return folder;
}

/* Through this, make tells the library in each of its commands which target that is for. */
#define TARGET_VARIABLE "DM_TARGET"

/* The number of jobs, -k and the container's name differ from run to run, and count for nothing. */
static inline bool is_incidental(const char *assignment)
{
	return starts_with(assignment, "JOBS=") || starts_with(assignment, "MAKE=") ||
	       starts_with(assignment, "MFLAGS=") || starts_with(assignment, "HOSTNAME=") ||
	       starts_with(assignment, TARGET_VARIABLE "=");
}

#define HASH_START 0xcbf29ce484222325

/* FNV-1a */
static inline uint64_t hash(uint64_t sum, const char *bytes, size_t size)
{
	while (size--)
		sum = (sum ^ (unsigned char)*bytes++) * 0x100000001b3;
	return sum;
}

#pragma GCC visibility push(hidden)

/* The thread that is making a system call. */
struct caller {
	int thread;
	unsigned int action;
	enum role role;
};

/* What a call does with one of its arguments. The table in tracer.c is written in these letters. */
enum use {
	USE_NONE = '-',
	USE_FOLDER = 'd', /* the descriptor from which the next path starts */
	USE_OPEN = 'o', /* the next argument has the flags */
	USE_OPEN_HOW = 'O', /* it points to them */
	USE_LIST_FD = 'L',
	USE_CHANGE_FD = 'W',
	USE_SPLICE_FD = 'P',
	USE_SOCKETCALL = 's',
	/* sockets.c knows these, which stand for all of a call's arguments. */
	USE_SOCKET = 'N',
	USE_BIND = 'B',
	USE_CONNECT = 'C',
	USE_LISTEN = 'S',
	USE_ACCEPT = 'A',
	/* paths.c knows these. */
	USE_PROBE = 'p',
	USE_READ = 'r',
	USE_LIST = 'l',
	USE_EXECUTE = 'x',
	USE_CHANGE = 'w', /* a file that exists */
	USE_WRITE = 'c', /* one that may not */
	USE_CREATE = 'n', /* one that must not */
	USE_HARD_LINK = 'k',
	USE_MOVE = 'v',
	USE_REPLACE = 'm',
	USE_REMOVE = 'u',
};

/* actions.c. The lock of this stream guards all that the tracer's threads share. */
extern FILE *events;

void emit(unsigned int action, enum event event, const char *text);

/* Returns how much could be read. A bad address makes the call fail, so it needs no event. */
size_t read_memory(const struct caller *caller, uint64_t address, void *bytes, size_t size);

/* Set the action and role of caller->thread. Returns false if it is gone, or is not the build's. */
bool identify(struct caller *caller);

/* The caller is about to run the program whose real path is @path. */
void start_program(struct caller *caller, const char *path);
bool is_first_process(const struct caller *caller);

/* It has opened the library, and then the library has started in it. */
void begin_loading(const struct caller *caller);
void end_loading(const struct caller *caller);

/* Its program is ending, so report it if the library has not started by now. */
void check_loaded(const struct caller *caller);

/* Once make has exited. */
void check_processes(void);

/* paths.c: report the events for this @use of @name, which starts from the descriptor @folder. */
void use_path(struct caller *caller, enum use use, int folder, const char *name);

/* Put the real path of @name in @path, which has PATH_MAX bytes. */
void resolve_path(const struct caller *caller, const char *name, char *path);

/* sockets.c, for one thread at a time */
void use_socket(struct caller *caller, enum use use, const uint64_t *arguments);

/* Once make has exited. */
void check_sockets(void);

/* The rest is the library's. headers.c */
void add_event(enum event event, const char *text);
void watch_tool(bool compiles);

/* rules.c, as a process starts */
void report_target(void);
void watch_make(unsigned int action);

/* lookup.c: if dm has the files of this process's @action, this does not return. */
void look_up(unsigned int action, enum role role);

#pragma GCC visibility pop
