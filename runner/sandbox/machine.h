/* The machines that QEMU can be for a guest, from images/kernels/machines.ini. */
#pragma once

#include "model/image.h"

struct machine {
	char *name; /* as uname has it */
	GStrv targets; /* globs for the compilers' targets whose programs it runs */
	GStrv qemu; /* the program, and the options that choose the board */
	char *cpu; /* the model to emulate */
	char *kvm_cpu; /* and that under KVM */
	bool one_cpu; /* more are too slow to emulate */
	char *options; /* for its kernel's command line */
	char *console;
	char *kernel; /* where a kernel's build leaves what QEMU boots */
	char *magic; /* "OFFSET:HEX", the bytes by which such a file is known */
};

/* All of them. They are read once, and never freed. */
const GPtrArray *machines__all(void);

/* The machine that runs what @image's compiler makes, or NULL. */
const struct machine *machine__of_image(const struct image *image);

/* The machine that this host is, or NULL. */
const struct machine *machine__of_host(void);

/* Is its QEMU installed on this host? */
bool machine__has_qemu(const struct machine *machine);

/* The machine that the kernel in the file @path is for, or NULL if its magic is unknown. */
const struct machine *machine__of_kernel(const char *path);
