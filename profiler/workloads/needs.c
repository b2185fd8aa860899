/* Tries each thing that some of perf's tests need, and prints "NAME: yes" or "NAME: no: WHY". */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif
#include <errno.h>
#include <glob.h>
#include <link.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define CPUS_MAX 8192

static void report(const char *name, int result)
{
	if (result < 0)
		printf("%s: no: %s\n", name, strerror(errno));
	else
		printf("%s: yes\n", name);
}

static int open_event(unsigned int type, unsigned int sample_type, pid_t pid, int cpu,
		      bool in_kernel)
{
	/* Event 0 is cpu-clock in software, and cycles in hardware. */
	struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.sample_period = sample_type ? 1000000 : 0,
		.sample_type = sample_type,
		.exclude_kernel = !in_kernel,
		.exclude_hv = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
}

static int read_tracefs(void)
{
	if (!access("/sys/kernel/debug/tracing/events/sched/sched_switch/format", R_OK))
		return 0;
	return access("/sys/kernel/tracing/events/sched/sched_switch/format", R_OK);
}

static int read_kallsyms(void)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	unsigned long long address = 0;
	char line[512];

	if (!file)
		return -1;
	while (!address && fgets(line, sizeof(line), file))
		address = strtoull(line, NULL, 16);
	fclose(file);
	errno = EACCES;
	return address ? 0 : -1;
}

static int find_headers(void)
{
	struct utsname host;
	char path[256];

	uname(&host);
	snprintf(path, sizeof(path), "/lib/modules/%s/build/include", host.release);
	return access(path, R_OK);
}

/* These are the places where distros put it, and a kernel's own build folder. */
static int find_vmlinux(void)
{
	struct utsname host;
	char path[3][256];

	uname(&host);
	snprintf(path[0], sizeof(*path), "/lib/modules/%s/build/vmlinux", host.release);
	snprintf(path[1], sizeof(*path), "/usr/lib/debug/boot/vmlinux-%s", host.release);
	snprintf(path[2], sizeof(*path), "/usr/lib/debug/lib/modules/%s/vmlinux", host.release);
	return access(path[0], R_OK) && access(path[1], R_OK) ? access(path[2], R_OK) : 0;
}

static int lack_modules(void)
{
	FILE *file = fopen("/proc/modules", "r");
	int first = file ? fgetc(file) : EOF;

	if (file)
		fclose(file);
	errno = EEXIST;
	return first == EOF ? 0 : -1;
}

static int find_uncore(void)
{
	glob_t found;

	errno = ENOENT;
	if (glob("/sys/bus/event_source/devices/*/cpumask", 0, NULL, &found))
		return -1;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (!strstr(found.gl_pathv[i], "/power") && !strstr(found.gl_pathv[i], "/cstate"))
			return 0;
	}
	errno = ENOENT;
	return -1;
}

/* Any user may be allowed a map; a program for perf's events takes privilege. */
static int load_bpf(void)
{
	const struct bpf_insn program[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	attr.insn_cnt = 2;
	attr.insns = (unsigned long)program;
	attr.license = (unsigned long)"GPL";
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

/* As perf does: the most that perf_event_mlock_kb allows, as a power of two and one page more. */
static size_t default_ring_bytes(void)
{
	FILE *file = fopen("/proc/sys/kernel/perf_event_mlock_kb", "r");
	size_t page = sysconf(_SC_PAGESIZE), allowed = 512 * 1024 + page, bytes = page;
	char line[32];

	if (file && fgets(line, sizeof(line), file))
		allowed = strtoul(line, NULL, 10) * 1024;
	if (file)
		fclose(file);
	while (2 * bytes + page <= allowed)
		bytes *= 2;
	return bytes + page;
}

/*
 * One recording takes the user's whole allowance, and the next is charged to its own
 * RLIMIT_MEMLOCK. The kernel charges one process that maps both in the same way. The rings last
 * until it exits.
 */
static int map_two_recordings(void)
{
	size_t bytes = default_ring_bytes();

	for (int ring = 0; ring < 2 * CPUS_MAX; ring++) {
		int fd = open_event(PERF_TYPE_SOFTWARE, 0, 0, ring / 2, false);

		if (fd < 0 && errno == ENODEV) /* that CPU is offline */
			continue;
		if (fd < 0) /* there are no more, or "events" is missing */
			return 0;
		if (mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED)
			return -1;
		close(fd);
	}
	return 0;
}

static int be_root(void)
{
	errno = EPERM;
	return geteuid() ? -1 : 0;
}

/* Returns 1 if the first object, which is this program, has a build id, and -1 if not. */
static int find_build_id(struct dl_phdr_info *object, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		ElfW(Addr) at = object->dlpi_addr + segment->p_vaddr, end = at + segment->p_memsz;

		while (segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= end) {
			const ElfW(Nhdr) *note = (void *)at; /* NOLINT(performance-no-int-to-ptr) */

			if (note->n_type == NT_GNU_BUILD_ID)
				return 1;
			at += sizeof(*note) + ((note->n_namesz + 3) & ~3U) +
			      ((note->n_descsz + 3) & ~3U);
		}
	}
	errno = ENODATA;
	return -1;
}

int main(void)
{
	report("events", open_event(PERF_TYPE_SOFTWARE, 0, 0, -1, false));
	report("tracefs", read_tracefs());
	report("system-wide", open_event(PERF_TYPE_SOFTWARE, 0, -1, 0, false));
	report("kernel-mode", open_event(PERF_TYPE_SOFTWARE, 0, 0, -1, true));
	report("kallsyms", read_kallsyms());
	report("callchains", open_event(PERF_TYPE_SOFTWARE, PERF_SAMPLE_CALLCHAIN, 0, -1, false));
	report("counters", open_event(PERF_TYPE_HARDWARE, 0, 0, -1, false));
	report("uncore", find_uncore());
	report("bpf", load_bpf());
	report("locked-memory", map_two_recordings());
	report("root", be_root());
	report("headers", find_headers());
	report("functions", access("/sys/kernel/tracing/set_ftrace_pid", F_OK));
	report("btf", access("/sys/kernel/btf/vmlinux", R_OK));
	report("vmlinux", find_vmlinux());
	report("no-modules", lack_modules());
	report("build-id", dl_iterate_phdr(find_build_id, NULL));
	return 0;
}
