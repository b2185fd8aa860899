/*
 * The library that is preloaded into a traced build. It lets a command copy its old files, or
 * another cell's, instead of running, and spares the tracer calls that would tell it nothing. No
 * trace relies on it: a command that starts without it has no key, and so is run in every build.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tracer.h"

#define MISSING_SLOTS 256
#define FOLDER_SLOTS 1024

static enum role role;
static char *arguments, *arguments_end; /* of this process, with a NUL after each */

void add_event(enum event event, const char *text)
{
	syscall(SYS_readlinkat, AT_EVENT, text, (long)event, strlen(text));
}

static bool sets(const char *assignment, const char *name)
{
	return !strncmp(assignment, name, strlen(name)) && assignment[strlen(name)] == '=';
}

static void put_word(FILE *out, const char *word)
{
	fputs(" '", out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\'", out);
		fputc(*word, out);
	}
	fputc('\'', out);
}

/*
 * The kernel has put the interpreter before a script's name. Leave it out, since the script names
 * it.
 */
static const char *skip_interpreter(const char *argv, const char *end)
{
	const char *program = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-*) */
	const char *word = argv;

	for (int i = 0; program && i < 3 && word < end; i++, word += strlen(word) + 1) {
		if (!strcmp(word, program))
			return word;
	}
	return argv;
}

/* A script that starts this process again, but for the variables that differ from run to run. */
static char *make_script(void)
{
	char folder[PATH_MAX], *script = NULL;
	size_t size;
	FILE *out = getcwd(folder, sizeof(folder)) ? open_memstream(&script, &size) : NULL;

	if (out) {
		fputs("cd", out);
		put_word(out, folder);
		fputs(" && exec env -i", out);
		for (char **set = environ; *set; set++) {
			if (!sets(*set, "MAKEFLAGS") && !sets(*set, "MFLAGS") &&
			    !sets(*set, "MAKE") && !sets(*set, "JOBS") && !sets(*set, "HOSTNAME"))
				put_word(out, *set);
		}
		for (const char *word = skip_interpreter(arguments, arguments_end);
		     word < arguments_end; word += strlen(word) + 1)
			put_word(out, word);
		fclose(out);
	}
	return script;
}

static bool leads_to(int fd, const char *path)
{
	struct stat own, other;

	return !fstat(fd, &own) && !stat(path, &other) && own.st_dev == other.st_dev &&
	       own.st_ino == other.st_ino;
}

/*
 * A recipe's command prints to the container's output, and a $(shell) to a pipe. A command whose
 * output is discarded is taken for a feature test, which only its own make may run.
 */
static void begin_action(void)
{
	bool silent = leads_to(STDOUT_FILENO, "/dev/null");
	char *script = silent || leads_to(STDOUT_FILENO, "/proc/1/fd/1") ? make_script() : NULL;
	char key[KEY_SIZE];

	if (!script)
		return;
	sprintf(key, KEY_FORMAT, hash(HASH_START, script));
	add_event(EVENT_KEY, key);
	add_event(EVENT_SCRIPT, script);
	if (silent)
		add_event(EVENT_SILENT, "");
	if (restore(key)) {
		add_event(EVENT_RESTORED, "");
		_exit(0);
	}
	if (share_command(script, arguments, arguments_end))
		_exit(0);
	free(script);
}

/* musl's loader accepts a library that was made for glibc, though their types may differ. */
static bool is_in_own_libc(void)
{
	extern const char *glibc_version(void) __asm__("gnu_get_libc_version")
		__attribute__((weak));

#ifdef __GLIBC__
	return glibc_version;
#else
	return !glibc_version;
#endif
}

__attribute__((constructor)) static void start(void)
{
	struct rlimit limit = { 0 };

	if (!is_in_own_libc())
		return;
	add_event(EVENT_LOADED, "");
	getrlimit(ACTION_LIMIT, &limit);
	role = limit.rlim_cur % ROLES;
	arguments = role == ROLE_MAKE ? NULL : read_whole("/proc/self/cmdline", &arguments_end);
	if (!arguments)
		return;
	/* A cache of compiled modules in the output would tie every Python script to the first. */
	unsetenv("PYTHONPYCACHEPREFIX");
	if (limit.rlim_cur == (rlim_t)getpid() * ROLES + ROLE_FIRST)
		begin_action();
	/* The tracer hears of a compiler's warnings only if they go to the log. */
	if (is_compilation(arguments, arguments_end) && leads_to(STDERR_FILENO, "/proc/1/fd/2") &&
	    share_compilation())
		_exit(0);
}

/*
 * A signal can interrupt a call that waits for the tracer. dash does not expect that of stat(), and
 * would miss a file because a job of its own had just ended. make knows of it.
 */
int wrap_sigaction(int number, const struct sigaction *action,
		   struct sigaction *old) __asm__("sigaction");
int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	static __typeof__(wrap_sigaction) *real;
	struct sigaction restarting;

	real = real ?: (__typeof__(real))dlsym(RTLD_NEXT, "sigaction");
	if (number != SIGCHLD || !action || role == ROLE_MAKE)
		return real(number, action, old);
	restarting = *action;
	restarting.sa_flags |= SA_RESTART;
	return real(number, &restarting, old);
}

/*
 * The rest is for speed. Nine in ten of a compiler's calls are for the image's own headers, or look
 * for one header in yet another folder, and a stop in the tracer costs far more than the call.
 */
static bool is_plainly_within(const char *path, const char *folder)
{
	return path && is_within(path, folder) && !strstr(path, "/.") &&
	       path[strlen(path) - 1] != '/';
}

static int open_at(int folder, const char *path, int flags, int mode)
{
	return (int)syscall(SYS_openat, folder, path, flags | O_LARGEFILE, mode);
}

/*
 * Once the tracer has heard that a name is missing, it need not hear that again, unless that is in
 * a folder of the output of which it has not heard.
 */
static int open_to_read(const char *path, int flags)
{
	static uint64_t missing[MISSING_SLOTS];
	static uint32_t folders[FOLDER_SLOTS];
	uint32_t folder = 0;
	bool in_output = is_plainly_within(path, TRACER_OUTPUT);
	uint64_t sum;
	int fd;

	if (is_plainly_within(path, "/usr"))
		return open_at(AT_UNTRACED, path, flags, 0);
	if (!in_output && !is_plainly_within(path, TRACER_SOURCE))
		return open_at(AT_FDCWD, path, flags, 0);
	sum = hash(HASH_START + in_output, strrchr(path, '/'));
	if (in_output)
		folder = hash_folder(path);
	if (missing[sum % MISSING_SLOTS] == sum &&
	    (!in_output || folders[folder % FOLDER_SLOTS] == folder)) {
		fd = open_at(AT_UNTRACED, path, O_PATH | O_NOFOLLOW | O_CLOEXEC, 0);
		if (fd < 0 && errno == ENOENT)
			return fd;
		close(fd);
	}
	fd = open_at(AT_FDCWD, path, flags, 0);
	if (fd < 0 && errno == ENOENT) {
		missing[sum % MISSING_SLOTS] = sum;
		if (in_output)
			folders[folder % FOLDER_SLOTS] = folder;
	}
	return fd;
}

/* The labels give these libc's names, whatever libc's headers do to those names. */
int wrap_open(const char *path, int flags, ...) __asm__("open");
int wrap_open64(const char *path, int flags, ...) __asm__("open64") __attribute__((alias("open")));
char *wrap_realpath(const char *path, char *result) __asm__("realpath");

int wrap_open(const char *path, int flags, ...)
{
	va_list rest;
	int mode;

	if (!(flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)))
		return open_to_read(path, flags);
	va_start(rest, flags);
	mode = va_arg(rest, int); /* NOLINT(clang-analyzer-valist.*): it misses the va_start() */
	va_end(rest);
	return open_at(AT_FDCWD, path, flags, mode);
}

char *wrap_realpath(const char *path, char *result)
{
	static __typeof__(wrap_realpath) *real;
	char found[PATH_MAX], link[32];
	long length = 0;

	if (is_plainly_within(path, "/usr")) {
		int fd = open_at(AT_UNTRACED, path, O_PATH | O_CLOEXEC, 0);

		if (fd < 0)
			return NULL;
		sprintf(link, "/proc/self/fd/%d", fd);
		length = syscall(SYS_readlinkat, AT_UNTRACED, link, found, sizeof(found) - 1);
		close(fd);
	}
	real = real ?: (__typeof__(real))dlsym(RTLD_NEXT, "realpath");
	if (length > 0)
		found[length] = '\0';
	else if (!real(path, found))
		return NULL;
	return result ? memcpy(result, found, strlen(found) + 1) : strdup(found);
}
