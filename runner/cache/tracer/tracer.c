/*
 * Usage: tracer JOBS MAKE [ARGUMENT...]
 * Runs a build of so many jobs at once, and writes to EVENTS_FILE what each of its actions does to
 * files.
 *
 * A seccomp filter has the kernel stop each system call here, but for those that are known to be
 * harmless. So nothing escapes by being static, dropping its environment or going round libc, and
 * a call that this file does not know makes the trace say that it is incomplete.
 *
 * Several threads serve a build of many jobs. A call proceeds only once its events are written, so
 * they come before those of any call that it leads to, whichever thread serves that. The lock of
 * the events' stream guards all that the threads share.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/net.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tracer.h"

/* The kernel's interface, from Linux 5.5, of which an old image's headers know nothing. */
struct request {
	uint64_t id;
	uint32_t thread, flags;
	int32_t number;
	uint32_t arch;
	uint64_t address, arguments[6];
};

struct response {
	uint64_t id;
	int64_t value;
	int32_t error;
	uint32_t flags;
};

#define SET_MODE_FILTER 1
#define FILTER_SPEC_ALLOW 4 /* or an older kernel slows the build down against Spectre */
#define FILTER_NEW_LISTENER 8
#define RETURN_ALLOW 0x7fff0000
#define RETURN_NOTIFY 0x7fc00000
#define IOCTL_RECEIVE _IOWR('!', 0, struct request)
#define IOCTL_SEND _IOWR('!', 1, struct response)
#define IOCTL_IS_WAITING _IOR('!', 2, uint64_t)
#define IOCTL_SET_FLAGS _IOW('!', 4, uint64_t)
#define RESPONSE_CONTINUE 1
#define SYNC_WAKE_UP 1 /* a hint, from Linux 6.6, that makes each stop several times as quick */

#define JOBS_PER_SERVER 8 /* docs/cache.md has the measurement */
#define SERVER_STACK_BYTES (4 << 20)
#define CALLER_LOCKS 256
#define NUMBERS_MAX 8192
#define TOLD_SLOTS 16384
#define EVENT_BYTES_MAX (16 << 20)
#define PRINTED_BYTES_MAX 4096

/* As in: [__NR_read] = "read", ... dm has the image's compiler list them. */
#ifndef CALL_NAMES
#define CALL_NAMES NULL
#endif

static const char *const call_names[NUMBERS_MAX] = { CALL_NAMES };

/* These calls name no file, and change one only through a descriptor whose opening was traced. */
static const char harmless[] =
	" read readv pread64 preadv preadv2 pwrite64 pwritev pwritev2 lseek _llseek"
	" close close_range dup dup2 dup3 pipe pipe2 fcntl fcntl64 ioctl flock fchdir getcwd umask"
	" fstat fstat64 fstatfs fstatfs64 fgetxattr flistxattr ftruncate ftruncate64 fallocate"
	" fadvise64 fadvise64_64 arm_fadvise64_64 readahead fsync fdatasync sync syncfs"
	" sync_file_range sendfile sendfile64 splice tee vmsplice copy_file_range memfd_create"
	" brk mmap mmap2 munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall"
	" munlockall mseal membarrier mbind get_mempolicy set_mempolicy map_shadow_stack"
	" pkey_alloc pkey_free pkey_mprotect cacheflush riscv_flush_icache riscv_hwprobe"
	" fork vfork clone clone3 exit wait4 waitid waitpid pidfd_open pidfd_send_signal"
	" kill tkill tgkill futex futex_time64 futex_waitv set_robust_list get_robust_list rseq"
	" set_tid_address set_thread_area get_thread_area arch_prctl prctl personality"
	" rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigpending rt_sigtimedwait"
	" rt_sigtimedwait_time64 rt_sigqueueinfo sigaction sigprocmask sigreturn sigsuspend"
	" sigaltstack signalfd signalfd4 restart_syscall pause alarm getitimer setitimer"
	" poll ppoll ppoll_time64 select _newselect pselect6 pselect6_time64 eventfd eventfd2"
	" epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2"
	" time times gettimeofday nanosleep clock_gettime clock_gettime64 clock_getres"
	" clock_getres_time64 clock_nanosleep clock_nanosleep_time64 timer_create timer_delete"
	" timer_settime timer_settime64 timer_gettime timerfd_create timerfd_settime"
	" timerfd_settime64 getrandom uname sysinfo getcpu getrusage capget"
	" getrlimit ugetrlimit setrlimit prlimit64 getpriority setpriority nice ioprio_get ioprio_set"
	" sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_setparam"
	" sched_getscheduler sched_setscheduler sched_get_priority_min sched_get_priority_max"
	" getpid getppid gettid getpgid getpgrp getsid setpgid setsid"
	" getuid geteuid getgid getegid getresuid getresgid getgroups getuid32 geteuid32 getgid32"
	" getegid32 getresuid32 getresgid32 getgroups32 setuid setgid setreuid setregid setresuid"
	" setresgid setuid32 setgid32 setreuid32 setregid32 setresuid32 setresgid32"
	" socket socketpair shutdown getsockname getpeername getsockopt setsockopt"
	" send sendto sendmsg sendmmsg recv recvfrom recvmsg ";

/*
 * The calls that take paths or addresses, grouped by how they use their arguments. The letters are
 * those of enum use.
 */
static const struct {
	const char *uses, *names;
} traced[] = {
	{ "o", " open " },
	{ "do", " openat " },
	{ "dO", " openat2 " },
	{ "c", " creat " },
	{ "p", " stat stat64 lstat lstat64 statfs statfs64 access readlink chdir"
	       " getxattr lgetxattr listxattr llistxattr " },
	{ "dp",
	  " newfstatat fstatat64 statx faccessat faccessat2 readlinkat getxattrat listxattrat " },
	{ "L", " getdents getdents64 " },
	{ "x", " execve " },
	{ "dx", " execveat " },
	{ "w", " truncate truncate64 chmod chown chown32 lchown lchown32 utime utimes"
	       " setxattr lsetxattr removexattr lremovexattr " },
	{ "dw", " fchmodat fchmodat2 fchownat futimesat utimensat utimensat_time64 " },
	{ "W", " fchmod fchown fchown32 fsetxattr fremovexattr " },
	{ "n", " mkdir mknod " },
	{ "dn", " mkdirat mknodat " },
	{ "u", " unlink rmdir " },
	{ "du", " unlinkat " },
	{ "um", " rename " },
	{ "dudm", " renameat renameat2 " },
	{ "rk", " link " },
	{ "drdk", " linkat " },
	{ "-k", " symlink " },
	{ "-dk", " symlinkat " },
	{ "e", " exit_group " },
	{ "B", " bind " },
	{ "C", " connect " },
	{ "S", " listen " },
	{ "A", " accept accept4 " },
	{ "s", " socketcall " },
};

static const char *uses_by_number[NUMBERS_MAX];
static FILE *events;
static unsigned int actions_begun;
static int listener;
static uint32_t build_thread;
static sem_t listening;
static long servers_count;
static pthread_mutex_t caller_locks[CALLER_LOCKS];

static bool is_among(const char *names, int number)
{
	char word[64];

	snprintf(word, sizeof(word), " %s ", call_names[number] ?: "?");
	return strstr(names, word);
}

/*
 * Write an event. Reads and lookups repeat often, so each is written only once until the next
 * action begins.
 */
void emit(const struct caller *caller, enum event event, const char *text)
{
	static uint64_t told[TOLD_SLOTS];
	bool repeated = false;

	flockfile(events);
	if (event == EVENT_READ || event == EVENT_NAME) {
		uint64_t seed = (uint64_t)caller->action << 40 | (uint64_t)actions_begun << 8;
		uint64_t sum = hash(HASH_START ^ seed, text);

		repeated = told[(sum >> 40) % TOLD_SLOTS] == sum;
		told[(sum >> 40) % TOLD_SLOTS] = sum;
	}
	if (event == EVENT_BEGIN)
		actions_begun++;
	if (!repeated)
		fprintf(events, "%c%d %s%c", event, caller->action, text, '\0');
	funlockfile(events);
}

static void save_action(const struct caller *caller)
{
	const struct rlimit limit = { (rlim_t)caller->action * ROLES + caller->role,
				      RLIM_INFINITY };

	if (prlimit(caller->thread, ACTION_LIMIT, &limit, NULL) && errno != ESRCH)
		emit(caller, EVENT_UNKNOWN, "has a process that cannot be marked");
}

/*
 * A loader that cannot use the library may give up, or complain where a Makefile reads it. So each
 * process that opens the library is listed until the library has started in it.
 */
static struct loader {
	struct loader *next;
	int thread;
	char program[256];
} * loaders;

static struct loader **find_loader(int thread)
{
	struct loader **link = &loaders;

	while (*link && (*link)->thread != thread)
		link = &(*link)->next;
	return link;
}

static void begin_loading(int thread)
{
	struct loader loader = { .thread = thread }, **link;
	char path[64];

	sprintf(path, "/proc/%d/exe", thread);
	if (readlink(path, loader.program, sizeof(loader.program) - 1) < 0)
		stpcpy(loader.program, "a program");
	flockfile(events);
	link = find_loader(thread);
	if (!*link) {
		*link = malloc(sizeof(loader));
		if (!*link)
			abort();
		**link = loader;
	}
	funlockfile(events);
}

static void end_loading(int thread)
{
	struct loader **link, *loader;

	flockfile(events);
	link = find_loader(thread);
	loader = *link;
	if (loader)
		*link = loader->next;
	funlockfile(events);
	free(loader);
}

/* dm then throws this build away, whatever its verdict. */
static void report_not_loaded(const char *program)
{
	FILE *out = fopen(TRACER_DIR "/" NOT_LOADED_FILE, "wxe");

	if (out) {
		fprintf(out, "%s cannot load dm's library\n", program);
		fclose(out);
	}
}

/* An action's number is the id of its first process. */
void start_program(struct caller *caller, bool is_make)
{
	bool begins = caller->role == ROLE_MAKE;
	const struct loader *loader;

	flockfile(events);
	loader = *find_loader(caller->thread);
	if (loader)
		report_not_loaded(loader->program);
	funlockfile(events);
	caller->role = is_make ? ROLE_MAKE : begins ? ROLE_FIRST : ROLE_LATER;
	if (begins) {
		caller->action = caller->thread;
		emit(caller, EVENT_BEGIN, "");
	}
	if (is_make)
		emit(caller, EVENT_STEERS, "");
	save_action(caller);
}

size_t read_memory(const struct caller *caller, uint64_t address, void *bytes, size_t size)
{
	const struct iovec here = { bytes, size };
	const struct iovec there = { (void *)(uintptr_t)address, size }; /* NOLINT(performance-*) */
	ssize_t got = process_vm_readv(caller->thread, &here, 1, &there, 1, 0);

	if (got < 0 && errno != EFAULT && errno != ESRCH)
		emit(caller, EVENT_UNKNOWN, "has a process whose memory cannot be read");
	return got < 0 ? 0 : got;
}

/* Most paths are short. A null one means the descriptor itself, as an empty one does. */
static void use_argument(struct caller *caller, enum use use, int folder, uint64_t address)
{
	char path[PATH_MAX];
	size_t size = address ? read_memory(caller, address, path, 256) : 0;

	if (size && !memchr(path, '\0', size))
		size = read_memory(caller, address, path, sizeof(path));
	if (address && !memchr(path, '\0', size))
		return;
	if (address && use == USE_READ && !strcmp(path, TRACER_LIBRARY))
		begin_loading(caller->thread);
	use_path(caller, use, folder, address ? path : "");
}

static enum use use_of_open(uint64_t flags)
{
	if ((flags & O_CREAT) && (flags & O_EXCL))
		return USE_CREATE;
	if (flags & O_CREAT)
		return USE_WRITE;
	return flags & (O_WRONLY | O_RDWR | O_TRUNC) && !(flags & O_DIRECTORY) ? USE_CHANGE :
										 USE_READ;
}

static void take_library_event(const struct caller *caller, const uint64_t *arguments)
{
	size_t length = arguments[3] < EVENT_BYTES_MAX ? arguments[3] : 0;
	char *text = calloc(length + 1, 1);

	if (text && read_memory(caller, arguments[1], text, length) == arguments[3])
		emit(caller, (enum event)arguments[2], text);
	else
		emit(caller, EVENT_UNKNOWN, "has a command that is too long");
	free(text);
}

/* Does the caller's descriptor @fd lead where the tracer's own output or errors go? */
static bool is_log(const struct caller *caller, int fd)
{
	struct stat theirs, ours;
	char path[64];

	sprintf(path, "/proc/%d/fd/%d", caller->thread, fd);
	if (stat(path, &theirs))
		return false;
	for (int own = STDOUT_FILENO; own <= STDERR_FILENO; own++) {
		if (!fstat(own, &ours) && ours.st_dev == theirs.st_dev &&
		    ours.st_ino == theirs.st_ino)
			return true;
	}
	return false;
}

/* A cell that takes this action's files must show its warnings too. */
static void take_output(const struct caller *caller, int number, const uint64_t *arguments)
{
	char text[PRINTED_BYTES_MAX + 1] = "";

	if (caller->role == ROLE_MAKE || !is_log(caller, (int)arguments[0]))
		return;
	if (number == SYS_write && arguments[2] <= PRINTED_BYTES_MAX)
		read_memory(caller, arguments[1], text, arguments[2]);
	emit(caller, strlen(text) == arguments[2] ? EVENT_PRINTED : EVENT_PRIVATE, text);
}

static void emit_unknown(const struct caller *caller, int number)
{
	const char *name = number >= 0 && number < NUMBERS_MAX ? call_names[number] : NULL;
	char text[128];

	snprintf(text, sizeof(text), "made the system call %d (%s)", number, name ?: "unknown");
	emit(caller, EVENT_UNKNOWN, text);
}

static void take_socket(struct caller *caller, enum use use, const uint64_t *arguments)
{
	flockfile(events);
	use_socket(caller, use, arguments);
	funlockfile(events);
}

/* On i386 and s390x, this one call stands for all those on sockets. */
static void take_socketcall(struct caller *caller, const uint64_t *arguments)
{
	static const enum use uses[] = {
		[SYS_BIND] = USE_BIND,	   [SYS_CONNECT] = USE_CONNECT, [SYS_LISTEN] = USE_LISTEN,
		[SYS_ACCEPT] = USE_ACCEPT, [SYS_ACCEPT4] = USE_ACCEPT,
	};
	unsigned int call = arguments[0];
	unsigned long words[3] = { 0 };

	if (call >= sizeof(uses) / sizeof(*uses) || !uses[call])
		return;
	read_memory(caller, arguments[1], words, sizeof(words));
	take_socket(caller, uses[call], (uint64_t[]){ words[0], words[1], words[2] });
}

static void take_call(struct caller *caller, int number, const uint64_t *arguments)
{
	const char *uses = number >= 0 && number < NUMBERS_MAX ? uses_by_number[number] : NULL;
	int folder = AT_FDCWD;
	uint64_t flags = 0;

	if (!uses)
		emit_unknown(caller, number);
	for (; uses && *uses; uses++, arguments++) {
		switch ((enum use) * uses) {
		case USE_NONE:
			break;
		case USE_SOCKETCALL:
			take_socketcall(caller, arguments);
			break;
		case USE_BIND:
		case USE_CONNECT:
		case USE_LISTEN:
		case USE_ACCEPT:
			take_socket(caller, (enum use) * uses, arguments);
			break;
		case USE_FOLDER:
			folder = (int)*arguments;
			break;
		case USE_OPEN:
			use_argument(caller, use_of_open(arguments[1]), folder, *arguments);
			break;
		case USE_OPEN_HOW:
			read_memory(caller, arguments[1], &flags, sizeof(flags));
			use_argument(caller, use_of_open(flags), folder, *arguments);
			break;
		case USE_LIST_FD:
			use_path(caller, USE_LIST, (int)*arguments, "");
			break;
		case USE_CHANGE_FD:
			use_path(caller, USE_CHANGE, (int)*arguments, "");
			break;
		case USE_EXIT:
			if (caller->thread == caller->action && !(*arguments & 0xff))
				emit(caller, EVENT_PASSED, "");
			break;
		default:
			use_argument(caller, (enum use) * uses, folder, *arguments);
		}
	}
}

/* The kernel's name for the system calls of this program's machine. */
static uint32_t own_arch(void)
{
	extern const ElfW(Ehdr) header __asm__("__ehdr_start");

	return header.e_machine |
	       (header.e_ident[EI_CLASS] == ELFCLASS64 ? __AUDIT_ARCH_64BIT : 0) |
	       (header.e_ident[EI_DATA] == ELFDATA2LSB ? __AUDIT_ARCH_LE : 0);
}

static void take_request(const struct request *request)
{
	struct caller caller = { .thread = (int)request->thread };
	bool from_library =
		request->number == SYS_readlinkat && (int)request->arguments[0] == AT_EVENT;
	struct rlimit limit = { 0 };

	if (prlimit(caller.thread, ACTION_LIMIT, NULL, &limit) && errno == ESRCH)
		return;
	caller.action = (int)(limit.rlim_cur / ROLES);
	caller.role = limit.rlim_cur % ROLES;
	if (request->arch != own_arch()) {
		emit(&caller, EVENT_UNKNOWN, "ran a program for another machine");
		begin_loading(caller.thread); /* its calls cannot be read, so assume the worst */
	} else if (from_library && request->arguments[2] == EVENT_LOADED) {
		end_loading(caller.thread);
	} else if (from_library) {
		take_library_event(&caller, request->arguments);
	} else if (request->number == SYS_write || request->number == SYS_writev) {
		take_output(&caller, request->number, request->arguments);
	} else {
		take_call(&caller, request->number, request->arguments);
	}
}

static double cpu_seconds(int who)
{
	struct rusage usage = { 0 };

	getrusage(who, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static void report_times(void)
{
	FILE *out = fopen(TRACER_DIR "/" TIMES_FILE, "we");

	if (out) {
		fprintf(out,
			"the commands took %.2f s of CPU time, and the tracer %.2f s in %ld %s\n",
			cpu_seconds(RUSAGE_CHILDREN), cpu_seconds(RUSAGE_SELF), servers_count,
			servers_count == 1 ? "thread" : "threads");
		fclose(out);
	}
}

/*
 * A serving thread writes the last event too. If the build's thread locked the file for that, a
 * process that the build had left running could block this one, which must answer the other's exit.
 */
static void finish(int status)
{
	const struct caller self = { .action = getpid() };
	const char *problem;

	flockfile(events);
	problem = check_sockets();
	if (problem)
		emit(&self, EVENT_UNKNOWN, problem);
	if (!ferror(events))
		emit(&self, EVENT_END, "");
	fflush(events);
	if (loaders)
		report_not_loaded(loaders->program);
	report_times();
	_exit(status);
}

/*
 * A signal can cancel a call while it is being served, and its caller then makes the next. The
 * events of the first must not come after those of the second, which another thread may have.
 */
static void take_in_order(const struct request *request)
{
	pthread_mutex_t *lock = &caller_locks[request->thread % CALLER_LOCKS];

	pthread_mutex_lock(lock);
	if (servers_count == 1 || !ioctl(listener, IOCTL_IS_WAITING, &request->id) ||
	    errno != ENOENT)
		take_request(request);
	pthread_mutex_unlock(lock);
}

/* Record each call, and let it proceed unchanged. */
static void *serve(void *unused __attribute__((unused)))
{
	for (;;) {
		struct request request = { 0 };

		if (ioctl(listener, IOCTL_RECEIVE, &request))
			continue;
		if (request.thread == build_thread && request.number == SYS_exit_group)
			finish((int)request.arguments[0]);
		take_in_order(&request);
		if (ioctl(listener, IOCTL_SEND,
			  &(struct response){ .id = request.id, .flags = RESPONSE_CONTINUE }) &&
		    errno != ENOENT)
			_exit(EXIT_FAILURE);
	}
}

#define LOAD(offset) ((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset))
#define RETURN(value) ((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, value))
#define SKIP(value, if_equal, if_not) \
	((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, if_not))
#define FIELD(name) (offsetof(struct request, name) - offsetof(struct request, number))
#define LOW_HALF (__BYTE_ORDER == __BIG_ENDIAN ? 4 : 0)

/*
 * The filter applies to this thread and its descendants. Returns the descriptor that receives their
 * calls.
 */
static int install_filter(void)
{
	static struct sock_filter program[BPF_MAXINSNS];
	struct sock_filter *next = program;

	*next++ = LOAD(FIELD(arch));
	*next++ = SKIP(own_arch(), 1, 0);
	*next++ = RETURN(RETURN_NOTIFY);
	*next++ = LOAD(FIELD(number));
	*next++ = SKIP(SYS_openat, 1, 0);
	*next++ = SKIP(SYS_readlinkat, 0, 4);
	*next++ = LOAD(FIELD(arguments) + LOW_HALF);
	*next++ = SKIP((uint32_t)AT_UNTRACED, 0, 1);
	*next++ = RETURN(RETURN_ALLOW);
	*next++ = RETURN(RETURN_NOTIFY);
	*next++ = SKIP(SYS_write, 1, 0);
	*next++ = SKIP(SYS_writev, 0, 5);
	*next++ = LOAD(FIELD(arguments) + LOW_HALF);
	*next++ = SKIP(STDOUT_FILENO, 2, 0);
	*next++ = SKIP(STDERR_FILENO, 1, 0);
	*next++ = RETURN(RETURN_ALLOW);
	*next++ = RETURN(RETURN_NOTIFY);
	for (int number = 0; number < NUMBERS_MAX; number++) {
		if (call_names[number] && is_among(harmless, number)) {
			*next++ = SKIP(number, 0, 1);
			*next++ = RETURN(RETURN_ALLOW);
		}
	}
	*next++ = RETURN(RETURN_NOTIFY);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	return (int)syscall(__NR_seccomp, SET_MODE_FILTER, FILTER_NEW_LISTENER | FILTER_SPEC_ALLOW,
			    &(struct sock_fprog){ next - program, program });
}

/* This ends the tracer with the build's exit status, as a shell would give it. */
static void *run_build(void *command)
{
	char **argv = command;
	int status = 0;
	pid_t child;

	build_thread = syscall(SYS_gettid);
	listener = install_filter();
	if (listener < 0) {
		perror("the kernel refuses a seccomp listener");
		_exit(EXIT_FAILURE);
	}
	sem_post(&listening);
	child = fork();
	if (!child) {
		execvp(argv[0], argv);
		perror(argv[0]);
		_exit(127);
	}
	while (child > 0 && wait(&status) != child)
		continue;
	_exit(child < 0 ? 126 : WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

int main(int argc, char **argv)
{
	const struct caller self = { .thread = getpid(), .action = getpid(), .role = ROLE_MAKE };
	pthread_attr_t attributes;
	pthread_t thread;

	events = fopen(TRACER_DIR "/" EVENTS_FILE, "we");
	if (argc < 3 || !events)
		return EXIT_FAILURE;
	for (int number = 0; number < NUMBERS_MAX; number++) {
		for (size_t i = 0; call_names[number] && i < sizeof(traced) / sizeof(*traced);
		     i++) {
			if (is_among(traced[i].names, number))
				uses_by_number[number] = traced[i].uses;
		}
	}
	servers_count = 1 + (strtol(argv[1], NULL, 10) - 1) / JOBS_PER_SERVER;
	for (int i = 0; i < CALLER_LOCKS; i++)
		pthread_mutex_init(&caller_locks[i], NULL);
	/* Yama lets a process read the memory of its descendants alone, so orphans must stay so. */
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	emit(&self, EVENT_BEGIN, "");
	save_action(&self);
	if (sem_init(&listening, 0, 0) || pthread_create(&thread, NULL, run_build, argv + 2))
		return EXIT_FAILURE;
	sem_wait(&listening);
	ioctl(listener, IOCTL_SET_FLAGS, SYNC_WAKE_UP);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, SERVER_STACK_BYTES); /* musl's is too small */
	for (long i = 1; i < servers_count; i++) {
		if (pthread_create(&thread, &attributes, serve, NULL))
			break;
	}
	serve(NULL);
}
