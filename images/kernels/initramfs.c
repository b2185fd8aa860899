/*
 * Process 1 of a guest whose kernel has 9p or virtio as modules. It is linked statically, and is
 * alone in the initramfs with those modules, whose names sort in the order in which they load. It
 * mounts the real root and starts the init there.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ROOT_OPTIONS "trans=virtio,version=9p2000.L,msize=512000,cache=loose"

static void complain(const char *what)
{
	fprintf(stderr, "dm-init: %s: %s\n", what, strerror(errno));
}

/* A module that fails may be for a bus that this machine lacks, so the mount is what decides. */
static void load_modules(void)
{
	glob_t found;

	if (glob("/*.ko", 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		int module = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);

		if (syscall(SYS_finit_module, module, "", 0) && errno != ENODEV && errno != EEXIST)
			complain(found.gl_pathv[i]);
	}
}

/* Some buses find their devices in the background. */
static int mount_root(void)
{
	for (int tries = 0; tries < 100; tries++) {
		if (!mount("root", "/root", "9p", MS_RDONLY, ROOT_OPTIONS))
			return 0;
		if (errno != ENOENT)
			break;
		usleep(100000);
	}
	return -1;
}

int main(void)
{
	load_modules();
	mkdir("/root", 0755);
	if (!mount_root() && !chdir("/root") && !mount(".", "/", NULL, MS_MOVE, NULL) &&
	    !chroot("."))
		execl("/.dm-init", "/.dm-init", NULL);
	complain("the root");
	sleep(1); /* for the console to drain before the panic */
	return 1;
}
