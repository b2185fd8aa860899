/*
 * Usage: tracer JOBS MAKE [ARGUMENT...]
 * Runs a build of so many jobs at once, writes to EVENTS_FILE what each of its actions does to
 * files, and passes their questions on to dm.
 *
 * Usage: tracer FILE STAMP
 * Within such a build, creates STAMP and becomes the process that FILE describes, for a replay.
 *
 * A seccomp filter has the kernel stop each system call here, but for those that are known to be
 * harmless. So nothing escapes by being static, dropping its environment or going round libc, and
 * a call that this file does not know makes the trace say that it is incomplete.
 *
 * Several threads serve a build of many jobs. A call proceeds only once its events are written, so
 * they come before those of any call that it leads to, whichever thread serves that.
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
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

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
/* A hint, from Linux 6.6, to serve each stop on the CPU that it comes from. */
#define SYNC_WAKE_UP 1

/* A thread can serve some 21: it takes 8.3 s for perf 7.3, whose commands take 175 s. */
#define JOBS_PER_SERVER 8
#define SERVER_STACK_BYTES (4 << 20)
#define CALLER_LOCKS 256
#define NUMBERS_MAX 8192
#define EVENT_BYTES_MAX (16 << 20)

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
	" sync_file_range tee vmsplice copy_file_range memfd_create"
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
	" socketpair shutdown getsockname getpeername getsockopt setsockopt"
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
	{ "vm", " rename " },
	{ "dvdm", " renameat renameat2 " },
	{ "rk", " link " },
	{ "drdk", " linkat " },
	{ "-n", " symlink " },
	{ "-dn", " symlinkat " },
	{ "P", " sendfile sendfile64 " },
	{ "--P", " splice " },
	{ "N", " socket " },
	{ "B", " bind " },
	{ "C", " connect " },
	{ "S", " listen " },
	{ "A", " accept accept4 " },
	{ "s", " socketcall " },
};

static const char *uses_by_number[NUMBERS_MAX];
static int listener, questions, answers;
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
		begin_loading(caller);
	use_path(caller, use, folder, address ? path : "");
}

static enum use use_of_open(uint64_t flags)
{
	if (flags & O_CREAT)
		return flags & O_EXCL ? USE_CREATE : USE_WRITE;
	if (flags & O_DIRECTORY)
		return USE_READ;
	return flags & (O_WRONLY | O_RDWR | O_TRUNC) ? USE_CHANGE : USE_READ;
}

static void take_batch(const struct caller *caller, char *words)
{
	for (const char *word; (word = strsep(&words, SEPARATOR));) {
		if (*word)
			emit(caller->action, (enum event)word[0], word + 1);
	}
}

static void take_library_event(const struct caller *caller, uint64_t address)
{
	bool whole = false;

	for (size_t size = 256; !whole && size <= EVENT_BYTES_MAX; size *= 256) {
		char *text = malloc(size);

		whole = text && memchr(text, '\0', read_memory(caller, address, text, size));
		if (whole && *text == EVENT_LOADED)
			end_loading(caller);
		else if (whole && *text == EVENT_BATCH)
			take_batch(caller, text + 1);
		else if (whole && *text)
			emit(caller->action, (enum event)text[0], text + 1);
		free(text);
	}
	if (!whole)
		emit(caller->action, EVENT_UNKNOWN, "has a command that is too long");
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

static void emit_printed(const struct caller *caller, uint64_t address, uint64_t size)
{
	char *text = size < EVENT_BYTES_MAX ? calloc(size + 1, 1) : NULL;

	if (text)
		read_memory(caller, address, text, size);
	if (text && strlen(text) == size)
		emit(caller->action, EVENT_PRINTED, text);
	else
		emit(caller->action, EVENT_UNCACHEABLE, "printed what is not text");
	free(text);
}

/* A build that reuses this action must show its warnings too. */
static void take_output(const struct caller *caller, int number, const uint64_t *arguments)
{
	struct iovec part;

	if (!is_log(caller, (int)arguments[0]))
		return;
	if (number == SYS_write) {
		emit_printed(caller, arguments[1], arguments[2]);
		return;
	}
	for (uint64_t i = 0; i < arguments[2] && i < IOV_MAX; i++) {
		if (read_memory(caller, arguments[1] + i * sizeof(part), &part, sizeof(part)))
			emit_printed(caller, (uintptr_t)part.iov_base, part.iov_len);
	}
}

static void emit_unknown(const struct caller *caller, int number)
{
	const char *name = number >= 0 && number < NUMBERS_MAX ? call_names[number] : NULL;
	char text[128];

	snprintf(text, sizeof(text), "made the system call %d (%s)", number, name ?: "unknown");
	emit(caller->action, EVENT_UNKNOWN, text);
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
		[SYS_ACCEPT] = USE_ACCEPT, [SYS_ACCEPT4] = USE_ACCEPT,	[SYS_SOCKET] = USE_SOCKET,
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
		switch ((enum use)uses[0]) {
		case USE_NONE:
			break;
		case USE_SOCKETCALL:
			take_socketcall(caller, arguments);
			break;
		case USE_SOCKET:
		case USE_BIND:
		case USE_CONNECT:
		case USE_LISTEN:
		case USE_ACCEPT:
			take_socket(caller, (enum use)uses[0], arguments);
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
		case USE_SPLICE_FD:
			if (is_log(caller, (int)*arguments))
				emit(caller->action, EVENT_UNCACHEABLE, "printed a file unseen");
			break;
		default:
			use_argument(caller, (enum use)uses[0], folder, *arguments);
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

/* That of a process, and of the children that it has waited for. */
static uint64_t cpu_milliseconds(int process)
{
	char path[64], line[1024] = "";
	FILE *stat_file;
	char *field;
	uint64_t ticks = 0;

	sprintf(path, "/proc/%d/stat", process);
	stat_file = fopen(path, "re");
	field = stat_file && fgets(line, sizeof(line), stat_file) ? strrchr(line, ')') : NULL;
	for (int number = 3; field && number <= 17 && (field = strchr(field + 1, ' ')); number++)
		ticks += number >= 14 ? strtoull(field, NULL, 10) : 0;
	if (stat_file)
		fclose(stat_file);
	return ticks * 1000 / sysconf(_SC_CLK_TCK);
}

enum reply {
	REPLY_NOW,
	REPLY_FROM_DM, /* pass_answers() gives it */
};

static enum reply ask_dm(const struct caller *caller, const struct request *request,
			 enum question_kind kind)
{
	const struct question question = {
		.id = request->id,
		.kind = kind,
		.action = caller->action,
		.status = request->arguments[0] & 0xff,
		.cpu_milliseconds = kind == QUESTION_START ? 0 : cpu_milliseconds(caller->thread),
	};

	if (fflush(events) || write(questions, &question, sizeof(question)) != sizeof(question)) {
		emit(caller->action, EVENT_VOID, "could not reach dm");
		return REPLY_NOW;
	}
	return REPLY_FROM_DM;
}

static void respond(struct response response)
{
	if (ioctl(listener, IOCTL_SEND, &response) && errno != ENOENT)
		_exit(EXIT_FAILURE);
}

static void *pass_answers(void *unused __attribute__((unused)))
{
	for (struct answer answer; read(answers, &answer, sizeof(answer)) == sizeof(answer);) {
		if (answer.question_kind == QUESTION_EXIT)
			respond((struct response){ .id = answer.id, .flags = RESPONSE_CONTINUE });
		else
			respond((struct response){ .id = answer.id,
						   .value = (int64_t)answer.kind });
	}
	return NULL;
}

static enum reply take_request(const struct request *request)
{
	struct caller caller = { .thread = (int)request->thread };
	int folder = request->number == SYS_readlinkat ? (int)request->arguments[0] : 0;

	errno = 0;
	if (!identify(&caller)) {
		if (errno != ESRCH)
			emit(1, EVENT_VOID, "has a process that has lost its mark");
	} else if (request->arch != own_arch()) {
		begin_loading(&caller); /* its calls cannot be read, so assume the worst */
	} else if (folder == AT_EVENT) {
		take_library_event(&caller, request->arguments[1]);
	} else if (folder == AT_QUESTION) {
		return ask_dm(&caller, request, (enum question_kind)request->arguments[1]);
	} else if (request->number == SYS_exit_group) {
		check_loaded(&caller);
		if (is_first_process(&caller))
			return ask_dm(&caller, request, QUESTION_EXIT);
	} else if (request->number == SYS_write || request->number == SYS_writev) {
		take_output(&caller, request->number, request->arguments);
	} else {
		take_call(&caller, request->number, request->arguments);
	}
	return REPLY_NOW;
}

static double cpu_seconds(int who)
{
	struct rusage usage = { 0 };

	getrusage(who, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/*
 * A serving thread writes the last event too. If the build's thread locked the file for that, a
 * process that the build had left running could block this one, which must answer the other's exit.
 */
static void finish(int status)
{
	char times[128];

	sprintf(times, "the commands took %.2f s of CPU time, the tracer %.2f s in %ld %s",
		cpu_seconds(RUSAGE_CHILDREN), cpu_seconds(RUSAGE_SELF), servers_count,
		servers_count == 1 ? "thread" : "threads");
	flockfile(events);
	check_sockets();
	check_processes();
	if (!ferror(events))
		emit(1, EVENT_END, times);
	fflush(events);
	_exit(status);
}

/*
 * A signal can cancel a call while it is being served, and its caller then makes the next. The
 * events of the first must not come after those of the second, which another thread may have.
 */
static enum reply take_in_order(const struct request *request)
{
	pthread_mutex_t *lock = &caller_locks[request->thread % CALLER_LOCKS];
	enum reply reply = REPLY_NOW;

	pthread_mutex_lock(lock);
	if (servers_count == 1 || !ioctl(listener, IOCTL_IS_WAITING, &request->id) ||
	    errno != ENOENT)
		reply = take_request(request);
	pthread_mutex_unlock(lock);
	return reply;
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
		if (take_in_order(&request) == REPLY_NOW)
			respond((struct response){ .id = request.id, .flags = RESPONSE_CONTINUE });
	}
	return NULL;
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
#ifdef SYS_newfstatat
	*next++ = SKIP(SYS_newfstatat, 3, 0);
#endif
	*next++ = SKIP(SYS_openat2, 2, 0);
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
		emit(1, EVENT_VOID, "the kernel refuses a seccomp listener");
		fflush(events);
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
	if (child < 0)
		_exit(126);
	_exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

static char **add_word(char **words, size_t *count, char *word)
{
	words = realloc(words, (*count + 1) * sizeof(*words));
	if (!words)
		abort();
	words[(*count)++] = word;
	return words;
}

/* The variables that the file lacks are this build's own. */
static int run_again(const char *path, const char *stamp)
{
	FILE *file = fopen(path, "re");
	size_t count = 0, size = 0, end_of_argv = SIZE_MAX;
	char **words = NULL;

	for (char *word = NULL; file && getdelim(&word, &size, *SEPARATOR, file) > 0; word = NULL) {
		*strchrnul(word, *SEPARATOR) = '\0';
		if (count == SPAWN_ARGC)
			end_of_argv = SPAWN_ARGV + strtoul(word, NULL, 10);
		words = add_word(words, &count, word);
		if (count == end_of_argv)
			words = add_word(words, &count, NULL);
	}
	if (count <= end_of_argv || close(creat(stamp, 0666)) || chdir(words[SPAWN_FOLDER]))
		return EXIT_FAILURE;
	for (char **set = environ; *set; set++) {
		if (is_incidental(*set))
			words = add_word(words, &count, *set);
	}
	words = add_word(words, &count, NULL);
	umask(strtoul(words[SPAWN_UMASK], NULL, 8));
	execve(words[SPAWN_PROGRAM], words + SPAWN_ARGV, words + end_of_argv + 1);
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (argc == 3 && *argv[1] == '/')
		return run_again(argv[1], argv[2]);
	events = fopen(TRACER_DIR "/" EVENTS_FILE, "ae");
	if (argc < 3 || !events)
		return EXIT_FAILURE;
	/* Opening the first fails unless dm has it open, so no question waits for ever. */
	questions = open(TRACER_DIR "/" QUESTIONS_FILE, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	answers = open(TRACER_DIR "/" ANSWERS_FILE, O_RDWR | O_CLOEXEC);
	fcntl(questions, F_SETFL, 0);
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
	start_program(&(struct caller){ .thread = getpid(), .role = ROLE_MAKE }, TRACER_PROGRAM);
	if (sem_init(&listening, 0, 0) || pthread_create(&thread, NULL, run_build, argv + 2))
		return EXIT_FAILURE;
	sem_wait(&listening);
	/* With more jobs, the hint would draw them all to one CPU. */
	if (!strcmp(argv[1], "1"))
		ioctl(listener, IOCTL_SET_FLAGS, SYNC_WAKE_UP);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, SERVER_STACK_BYTES); /* musl's is too small */
	if (pthread_create(&thread, &attributes, pass_answers, NULL))
		return EXIT_FAILURE;
	for (long i = 1; i < servers_count; i++) {
		if (pthread_create(&thread, &attributes, serve, NULL))
			break;
	}
	serve(NULL);
}
