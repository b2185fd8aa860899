/*
 * Process 1 of a guest. It is compiled in the image that is to be the root, since an image need
 * not have mount(8). It mounts what a container would have, and gives dm's port to a shell.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define SHARE "trans=virtio,version=9p2000.L,msize=512000,cache="

/* The shares' places are those of runner/sandbox/container.h. The host writes to "work". */
static const struct place {
	const char *source, *dir, *type, *options;
	bool needed;
} places[] = {
	{ "proc", "/proc", "proc", "", true },
	{ "sysfs", "/sys", "sysfs", "", true },
	{ "devtmpfs", "/dev", "devtmpfs", "", false }, /* the kernel may have mounted it */
	{ "devpts", "/dev/pts", "devpts", "", false },
	{ "tmpfs", "/dev/shm", "tmpfs", "", false },
	{ "tracefs", "/sys/kernel/tracing", "tracefs", "", false },
	{ "debugfs", "/sys/kernel/debug", "debugfs", "", false },
	{ "cgroup2", "/sys/fs/cgroup", "cgroup2", "", false },
	{ "bpf", "/sys/fs/bpf", "bpf", "", false },
	{ "tmpfs", "/root", "tmpfs", "", false },
	{ "tmpfs", "/run", "tmpfs", "", true },
	{ "tmpfs", "/var/tmp", "tmpfs", "", true },
	{ "tmpfs", "/tmp", "tmpfs", "", true },
	{ "tmpfs", "/tmp/build", "tmpfs", "", true },
	{ "source", "/src", "9p", SHARE "loose", true },
	{ "output", "/tmp/build/perf", "9p", SHARE "loose", true },
	{ "work", "/tmp/work", "9p", SHARE "mmap", true },
	{ "headers", "/tmp/headers", "9p", SHARE "loose", false },
};

static void die(const char *what)
{
	fprintf(stderr, "dm-init: %s: %s\n", what, strerror(errno));
	sleep(1); /* for the console to drain before the panic */
	exit(1);
}

static void make_link(const char *target, const char *path)
{
	if (symlink(target, path))
		die(path);
}

static void mount_all(void)
{
	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		const struct place *place = &places[i];

		mkdir(place->dir, 0755);
		if (mount(place->source, place->dir, place->type, 0, place->options) &&
		    place->needed)
			die(place->dir);
	}
	make_link("/proc/self/fd", "/dev/fd");
	make_link("fd/0", "/dev/stdin");
	make_link("fd/1", "/dev/stdout");
	make_link("fd/2", "/dev/stderr");
}

/* A stock kernel has modules, and one that dm has built has headers. */
static void mount_modules(void)
{
	struct utsname kernel;

	if (!mount("modules", "/lib/modules", "9p", MS_RDONLY, SHARE "loose"))
		return;
	if (mount("tmpfs", "/lib/modules", "tmpfs", 0, "") || uname(&kernel) ||
	    chdir("/lib/modules") || mkdir(kernel.release, 0755) || chdir(kernel.release))
		die("/lib/modules");
	make_link("/tmp/headers", "build");
}

/* This fails in a kernel that has no network, and the tests that need one then say so. */
static void start_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	ioctl(any, SIOCSIFFLAGS, &request);
}

/* The port appears some time after its device. */
static int open_port(void)
{
	glob_t found;

	for (int tries = 0; tries < 600; tries++) {
		if (!glob("/dev/vport*p1", 0, NULL, &found))
			return open(found.gl_pathv[0], O_RDWR);
		usleep(50000);
	}
	errno = ENODEV;
	return -1;
}

/*
 * Pass output on at once, for a panic may come next. But a test can print a million lines, and each
 * write to the port is dear: in a flood, let the pipe fill.
 */
static void relay(int from, int port)
{
	static char block[1 << 16];
	unsigned int reads = 0;
	time_t second = 0;
	ssize_t got;

	while ((got = read(from, block, sizeof(block))) > 0) {
		for (ssize_t done = 0, put; done < got; done += put) {
			put = write(port, block + done, got - done);
			if (put < 0)
				return;
		}
		reads = second == time(NULL) ? reads + 1 : 0;
		second = time(NULL);
		if (reads > 100)
			usleep(20000);
	}
}

/* A port can be opened only once, and tests reopen /dev/stdout: so they write to a pipe. */
int main(void)
{
	int port, output[2];

	mount_all();
	mount_modules();
	start_loopback();
	port = open_port();
	if (port < 0 || pipe(output))
		die("the virtio port");
	if (!fork()) {
		dup2(port, STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		close(port);
		close(output[0]);
		close(output[1]);
		execl("/bin/sh", "sh", "-c", "IFS= read -r line; eval \"$line\"", NULL);
		die("/bin/sh");
	}
	close(output[1]);
	signal(SIGCHLD, SIG_IGN);
	relay(output[0], port);
	return reboot(RB_AUTOBOOT); /* to exit would be a panic, and dm would blame the kernel */
}
