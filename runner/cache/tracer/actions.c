/* Which action each process belongs to, and the file of events. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/uio.h>

#include "tracer.h"

#define TOLD_SLOTS 65536

/*
 * These programs of an image read their environment only through getenv(), which the library
 * watches. Python copies all of it, and is watched by sitecustomize.py instead.
 */
static const char tools[] = " gcc g++ cc c++ cc1plus lto collect wrapper clang clang++ as ld ld.bfd"
			    " ld.gold lld ar bison flex m shellcheck ";
static const char python[] = " python ";

FILE *events;

/* The first process of each action. */
static int *first_processes;
static unsigned int actions_count;

/* Reads and lookups repeat often, so most repeats are left out. */
void emit(unsigned int action, enum event event, const char *text)
{
	static uint64_t told[TOLD_SLOTS];
	bool repeated = false;

	flockfile(events);
	if (event == EVENT_READ || event == EVENT_OPEN || event == EVENT_FOLDER ||
	    event == EVENT_CLIMB || event == EVENT_ABSENT || event == EVENT_IMAGE_FOLDER) {
		uint64_t sum = hash(HASH_START ^ ((uint64_t)action << 32), (char[]){ event }, 1);

		sum = hash(sum, text, strlen(text));
		repeated = told[(sum >> 32) % TOLD_SLOTS] == sum;
		told[(sum >> 32) % TOLD_SLOTS] = sum;
	}
	if (!repeated)
		fprintf(events, "%c%u %s%c", event, action, text, '\0');
	funlockfile(events);
}

size_t read_memory(const struct caller *caller, uint64_t address, void *bytes, size_t size)
{
	const struct iovec here = { bytes, size };
	const struct iovec there = { (void *)(uintptr_t)address, size }; /* NOLINT(performance-*) */
	ssize_t got = process_vm_readv(caller->thread, &here, 1, &there, 1, 0);

	if (got < 0 && errno != EFAULT && errno != ESRCH)
		emit(caller->action, EVENT_UNKNOWN, "has a process whose memory cannot be read");
	return got < 0 ? 0 : got;
}

bool identify(struct caller *caller)
{
	struct rlimit limit;

	if (prlimit(caller->thread, ACTION_LIMIT, NULL, &limit))
		return false;
	caller->action = limit.rlim_cur / ROLES;
	caller->role = limit.rlim_cur % ROLES;
	return limit.rlim_cur != RLIM_INFINITY;
}

/* Names lose their machine and version, so "x86_64-linux-gnu-gcc-14" is gcc and "m4" is m. */
static bool is_among_programs(const char *names, const char *path)
{
	const char *name = strrchr(path, '/') + 1, *end = strchr(name, '\0'), *dash;
	char word[64];

	if (is_within(path, TRACER_SOURCE) || is_within(path, "/tmp"))
		return false;
	while (end > name && strchr("-.0123456789", end[-1]))
		end--;
	dash = memrchr(name, '-', end - name);
	name = dash ? dash + 1 : name;
	snprintf(word, sizeof(word), " %.*s ", (int)(end - name), name);
	return strstr(names, word);
}

/* @path has PATH_MAX bytes. Returns false if the process has ended. */
static bool find_program(int thread, char *path)
{
	char link[64];
	ssize_t length;

	sprintf(link, "/proc/%d/exe", thread);
	length = readlink(link, path, PATH_MAX - 1);
	path[length > 0 ? length : 0] = '\0';
	return length > 0;
}

/*
 * A loader that cannot use the library may give up, or complain where a Makefile reads it. So each
 * process that opens the library is listed until the library has started in it.
 */
struct loader {
	struct loader *next;
	int thread;
	char program[PATH_MAX];
};

static struct loader *loaders;

static struct loader **find_loader(int thread)
{
	struct loader **link = &loaders;

	while (*link && (*link)->thread != thread)
		link = &(*link)->next;
	return link;
}

void begin_loading(const struct caller *caller)
{
	struct loader **link, *loader = calloc(1, sizeof(*loader));

	if (!loader)
		abort();
	loader->thread = caller->thread;
	if (!find_program(caller->thread, loader->program))
		stpcpy(loader->program, "a program");
	flockfile(events);
	link = find_loader(caller->thread);
	if (*link)
		free(loader);
	else
		*link = loader;
	funlockfile(events);
}

void end_loading(const struct caller *caller)
{
	struct loader **link, *loader;

	flockfile(events);
	link = find_loader(caller->thread);
	loader = *link;
	if (loader)
		*link = loader->next;
	funlockfile(events);
	if (loader && is_in_tool(caller->role) && *loader->program == '/' &&
	    is_among_programs(tools, loader->program))
		emit(caller->action, EVENT_WATCHED, "");
	free(loader);
}

static void begin_action(struct caller *caller)
{
	char text[64];

	if (caller->role == ROLE_MAKE)
		sprintf(text, "%d 0 %u", caller->thread, caller->action);
	else
		sprintf(text, "%d %u 0", caller->thread, caller->action);
	caller->action = ++actions_count;
	first_processes = realloc(first_processes, (actions_count + 1) * sizeof(int));
	if (!first_processes)
		abort();
	first_processes[caller->action] = caller->thread;
	emit(caller->action, EVENT_BEGIN, text);
}

/* The tracer counts as a make, because it starts the commands of a replay. */
static enum role next_role(enum role role, const char *path)
{
	if (is_in_tool(role))
		return ROLE_TOOL;
	if (is_among_programs(tools, path) || is_among_programs(python, path))
		return ROLE_TOOL_START;
	if (!strcmp(strrchr(path, '/'), "/make") || !strcmp(strrchr(path, '/'), "/gmake") ||
	    !strcmp(path, TRACER_PROGRAM))
		return ROLE_MAKE;
	return role == ROLE_MAKE ? ROLE_COMMAND_START : ROLE_COMMAND;
}

void check_loaded(const struct caller *caller)
{
	const struct loader *loader;

	flockfile(events);
	loader = *find_loader(caller->thread);
	if (loader)
		emit(caller->action, EVENT_NOT_LOADED, loader->program);
	funlockfile(events);
}

void start_program(struct caller *caller, const char *path)
{
	enum role role = next_role(caller->role, path);
	struct rlimit limit = { .rlim_max = RLIM_INFINITY };

	check_loaded(caller);
	flockfile(events);
	if (caller->role == ROLE_MAKE || role == ROLE_TOOL_START)
		begin_action(caller);
	funlockfile(events);
	caller->role = role;
	if (role == ROLE_MAKE)
		emit(caller->action, EVENT_MAKE, "");
	if (is_in_tool(role))
		emit(caller->action, EVENT_PROGRAM, "");
	limit.rlim_cur = (rlim_t)caller->action * ROLES + role;
	if (prlimit(caller->thread, ACTION_LIMIT, &limit, NULL) && errno != ESRCH)
		emit(caller->action, EVENT_VOID, "has a process that cannot be marked");
}

bool is_first_process(const struct caller *caller)
{
	bool first;

	flockfile(events);
	first = caller->action && caller->action <= actions_count &&
		first_processes[caller->action] == caller->thread;
	funlockfile(events);
	return first;
}

void check_processes(void)
{
	DIR *processes = opendir("/proc");
	char program[PATH_MAX];

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		struct caller left = { .thread = (int)strtol(entry->d_name, NULL, 10) };

		if (left.thread && left.thread != getpid() && identify(&left) &&
		    find_program(left.thread, program))
			emit(left.action, EVENT_UNKNOWN, "left a process running");
	}
	if (processes)
		closedir(processes);
	if (loaders)
		emit(1, EVENT_NOT_LOADED, loaders->program);
}
