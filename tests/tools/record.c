/*
 * Usage: record SECONDS
 * Holds what "perf record" does, an event and a ring of the default size on each CPU, for a host
 * that is too slow to build perf.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RING_BYTES (512L * 1024)

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.exclude_kernel = 1,
	};

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		int fd = (int)syscall(SYS_perf_event_open, &attr, 0, cpu, -1, 0);

		if (fd < 0) {
			perror("perf_event_open");
			return EXIT_FAILURE;
		}
		if (mmap(NULL, RING_BYTES + sysconf(_SC_PAGESIZE), PROT_READ | PROT_WRITE,
			 MAP_SHARED, fd, 0) == MAP_FAILED) {
			perror("no ring");
			return EXIT_FAILURE;
		}
	}
	return argc > 1 ? (int)sleep(strtoul(argv[1], NULL, 10)) : EXIT_FAILURE;
}
