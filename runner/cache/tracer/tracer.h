/*
 * The tracer and its library are compiled in the image, and need only libc. docs/cache.md says what
 * they are for.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>

#include "events.h"

/*
 * The kernel keeps each process's action for us, in a limit that it no longer enforces. Unlike a
 * variable of the environment, that survives "env -i". Its value is number * ROLES + role.
 */
#define ACTION_LIMIT RLIMIT_LOCKS

enum role {
	ROLE_MAKE, /* each program that it starts begins an action */
	ROLE_FIRST, /* that program */
	ROLE_LATER,
	ROLES,
};

/* These stand where a call such as openat() takes a folder, which an absolute path makes needless.
 */
#define AT_UNTRACED (-4001) /* the tracer is spared this call */
#define AT_EVENT (-4002) /* readlinkat(AT_EVENT, text, event, length) adds an event */

static inline bool is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

#pragma GCC visibility push(hidden)

/* The thread that is making a system call. */
struct caller {
	int thread;
	int action;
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
	USE_EXIT = 'e',
	USE_SOCKETCALL = 's',
	/* sockets.c knows these, which stand for all of a call's arguments. */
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
	USE_LINK = 'k',
	USE_REPLACE = 'm',
	USE_REMOVE = 'u',
};

/* tracer.c */
void emit(const struct caller *caller, enum event event, const char *text);
void start_program(struct caller *caller, bool is_make);

/* Returns how much could be read. A bad address makes the call fail, so it needs no account. */
size_t read_memory(const struct caller *caller, uint64_t address, void *bytes, size_t size);

/*
 * paths.c: report the events for this @use of @name, which is relative to the descriptor @folder.
 */
void use_path(struct caller *caller, enum use use, int folder, const char *name);

/* Put the real path of @name in @path, which has PATH_MAX bytes. */
void resolve_path(const struct caller *caller, const char *name, char *path);

/* sockets.c, for one thread at a time */
void use_socket(struct caller *caller, enum use use, const uint64_t *arguments);

/* Once the build has ended: what it did with sockets that no trace can account for, or NULL. */
const char *check_sockets(void);

/* preload.c */
void add_event(enum event event, const char *text);

/* restore.c: put the files of the action @key in place, if dm offers that and it still holds. */
bool restore(const char *key);

/* The same for an @offer that has been read, of files in the folder @from. */
bool take_offer(const char *from, const char *offer, const char *end);

/*
 * share.c: do this process's work by taking the donor's, if that is sure to give the same. @argv
 * has a NUL after each word.
 */
bool share_command(const char *script, const char *argv, const char *end);

/* The same for a compiler, once is_compilation() has said that it is one. That keeps @argv. */
bool is_compilation(const char *argv, const char *end);
bool share_compilation(void);

/* All of the file at the absolute @path, with a NUL after it; or NULL. */
char *read_whole(const char *path, char **end);

#pragma GCC visibility pop
