/*
 * The library that is preloaded into a traced build. It lets an action take its files from dm's
 * cache, and reports the variables that a tool reads. An action that starts without it is run in
 * every build.
 */
#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>

#include "tracer.h"

/* Another library's constructor may call getenv() before this one's has run. */
static struct caller identify_self(void)
{
	struct rlimit limit = { 0 };

	getrlimit(ACTION_LIMIT, &limit);
	return (struct caller){ .action = limit.rlim_cur / ROLES, .role = limit.rlim_cur % ROLES };
}

char *wrap_getenv(const char *name) __asm__("getenv");
char *wrap_secure_getenv(const char *name) __asm__("secure_getenv")
	__attribute__((alias("getenv")));

/* A tool reads MAKEFLAGS only to find make's job server. */
char *wrap_getenv(const char *name)
{
	size_t length = strlen(name);

	if (is_in_tool(identify_self().role) && strcmp(name, "MAKEFLAGS") != 0)
		add_event(EVENT_VARIABLE, name);
	for (char **set = environ; set && *set; set++) {
		if (!strncmp(*set, name, length) && (*set)[length] == '=')
			return *set + length + 1;
	}
	return NULL;
}

/* sitecustomize.py undoes this. */
static void watch_python(void)
{
	const char *old = wrap_getenv("PYTHONPATH");
	char *path;

	if (asprintf(&path, TRACER_DIR "%s%s", old ? ":" : "", old ?: "") > 0) {
		setenv("PYTHONPATH", path, true);
		free(path);
	}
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
	struct caller self = identify_self();
	char program[PATH_MAX] = "";
	const char *name;

	if (!is_in_own_libc())
		return;
	add_event(EVENT_LOADED, "");
	report_target();
	if (self.role == ROLE_MAKE) {
		watch_make(self.action);
		return;
	}
	/* A cache of compiled modules in the output would tie every Python script to the first. */
	unsetenv("PYTHONPYCACHEPREFIX");
	if (self.role == ROLE_COMMAND_START || self.role == ROLE_TOOL_START)
		look_up(self.action, self.role);
	if (!is_in_tool(self.role))
		return;
	syscall(SYS_readlinkat, AT_UNTRACED, "/proc/self/exe", program, sizeof(program) - 1);
	name = strrchr(program, '/') ?: "";
	if (strstr(name, "python3"))
		watch_python();
	watch_tool(!strcmp(name, "/cc1") || !strcmp(name, "/cc1plus") ||
		   starts_with(name, "/clang"));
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
	if (number != SIGCHLD || !action || identify_self().role == ROLE_MAKE)
		return real(number, action, old);
	restarting = *action;
	restarting.sa_flags |= SA_RESTART;
	return real(number, &restarting, old);
}
