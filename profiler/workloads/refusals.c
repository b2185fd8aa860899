/*
 * Usage: refusals COMMAND...
 * Runs a test under ptrace, and discards its output. For each of its processes that fails after the
 * kernel has refused it a call, this prints "dm-refused: KIND". Its last line is "dm-refused: end".
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel's interface, from Linux 5.3, of which an old image's headers know nothing. */
#define GET_SYSCALL_INFO 0x420e
#define SYSCALL_ENTRY 1
#define SYSCALL_EXIT 2
#define EVENT_STOP 128

struct syscall_info {
	uint8_t op, padding[3];
	uint32_t arch;
	uint64_t instruction, stack;
	union {
		struct {
			uint64_t number, arguments[6];
		} entry;
		struct {
			int64_t value;
			uint8_t is_error;
		} exit;
	};
};

#define OPTIONS                                                                                   \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | \
	 PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL)
#define THREADS_MAX 4096

enum kind {
	KIND_EVENT,
	KIND_BPF,
	KIND_RING,
	KIND_TRACEFS,
	KIND_OTHER,
	KINDS, /* the call was not refused */
};

static const char *const kind_names[KINDS] = { "event", "bpf", "ring", "tracefs", "other" };

static struct thread {
	pid_t id; /* 0 if this entry is free */
	uint64_t number, arguments[2]; /* of the call that it is in */
	bool refused[KINDS];
} threads[THREADS_MAX];

static struct thread *find_thread(pid_t id)
{
	struct thread *unused = NULL;

	for (struct thread *thread = threads; thread < threads + THREADS_MAX; thread++) {
		if (thread->id == id)
			return thread;
		if (!thread->id && !unused)
			unused = thread;
	}
	if (!unused)
		exit(EXIT_FAILURE);
	*unused = (struct thread){ .id = id };
	return unused;
}

/* Every call that takes a path has it as its first or second argument. */
static bool names_tracefs(const struct thread *thread)
{
	for (int i = 0; i < 2; i++) {
		char path[32] = "";
		const struct iovec here = { path, sizeof(path) - 1 };
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		const struct iovec there = { (void *)(uintptr_t)thread->arguments[i],
					     here.iov_len };

		syscall(SYS_process_vm_readv, thread->id, &here, 1, &there, 1, 0);
		if (strstr(path, "/sys/kernel/tracing") == path ||
		    strstr(path, "/sys/kernel/debug") == path)
			return true;
	}
	return false;
}

/* A container's seccomp profile may deny a call by saying that there is none. */
static enum kind classify(const struct thread *thread, int error)
{
	bool denied = error == EPERM || error == EACCES;

	if (thread->number == SYS_perf_event_open)
		return denied || error == ENOSYS ? KIND_EVENT : KINDS;
	if (thread->number == SYS_bpf)
		return denied || error == ENOSYS ? KIND_BPF : KINDS;
	if ((denied || error == ENOENT) && names_tracefs(thread))
		return KIND_TRACEFS;
#ifdef SYS_mmap2
	if (thread->number == SYS_mmap2)
#else
	if (thread->number == SYS_mmap)
#endif
		return error == EPERM ? KIND_RING : KINDS;
	return denied ? KIND_OTHER : KINDS;
}

static bool take_call(struct thread *thread)
{
	struct syscall_info info = { 0 };
	enum kind kind;

	if (syscall(SYS_ptrace, GET_SYSCALL_INFO, thread->id, sizeof(info), &info) < 0)
		return errno == ESRCH;
	if (info.op == SYSCALL_ENTRY) {
		thread->number = info.entry.number;
		memcpy(thread->arguments, info.entry.arguments, sizeof(thread->arguments));
	} else if (info.op == SYSCALL_EXIT && info.exit.is_error) {
		kind = classify(thread, (int)-info.exit.value);
		if (kind != KINDS)
			thread->refused[kind] = true;
	}
	return true;
}

/* One that succeeds has done without what it was refused. */
static void take_end(struct thread *thread, int status)
{
	for (enum kind kind = 0; status && kind < KINDS; kind++) {
		if (thread->refused[kind])
			printf("dm-refused: %s\n", kind_names[kind]);
	}
	thread->id = 0;
}

static pid_t start(char **command)
{
	pid_t child = fork();

	if (!child) {
		int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

		dup2(null, STDOUT_FILENO);
		dup2(null, STDERR_FILENO);
		raise(SIGSTOP);
		execvp(command[0], command);
		_exit(127);
	}
	if (child < 0 || waitpid(child, NULL, WUNTRACED) < 0 ||
	    syscall(SYS_ptrace, PTRACE_SEIZE, child, 0, OPTIONS) || kill(child, SIGCONT)) {
		perror("ptrace");
		exit(EXIT_FAILURE);
	}
	return child;
}

int main(int argc, char **argv)
{
	pid_t first = argc > 1 ? start(argv + 1) : 0, id;
	int status;

	setvbuf(stdout, NULL, _IOLBF, 0);
	while ((id = waitpid(-1, &status, __WALL)) > 0) {
		struct thread *thread = find_thread(id);
		int event = status >> 16, signal = WSTOPSIG(status);
		bool in_call = signal == (SIGTRAP | 0x80);

		if (!WIFSTOPPED(status)) {
			take_end(thread, status);
			if (id == first)
				return puts("dm-refused: end") < 0;
		} else if (in_call && !take_call(thread)) {
			perror("ptrace");
			break;
		} else if (event == EVENT_STOP && signal != SIGTRAP) {
			syscall(SYS_ptrace, PTRACE_LISTEN, id, 0, 0); /* it stays stopped */
		} else {
			syscall(SYS_ptrace, PTRACE_SYSCALL, id, 0, in_call || event ? 0 : signal);
		}
	}
	return EXIT_FAILURE;
}
