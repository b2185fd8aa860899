/* Giving each kernel cell of a plan its kernel and its root, or the reason why it has none. */
#pragma once

#include "image/fleet.h"
#include "model/cell.h"
#include "plan/profile.h"

#define DISTRO_KERNEL "distro"

/* The kernels that @words name, as --kernel does. */
GPtrArray *kernel_cells__find_kernels(const char *const *words, const char *cache, GError **error);

struct kernel_choice {
	GPtrArray *kernels;
	const struct fleet *fleet;
	bool fetch; /* false in a dry run, which downloads nothing, so that cells may lack ids */
	bool optional; /* only the profile asks for them, here: a missing QEMU is then a Skip */
};

/*
 * Those of @cells that boot their distro's kernel when nobody names one: the plainest that run the
 * whole suite, or at least the tests of @level, on the newest image that has such a kernel.
 */
GPtrArray *kernel_cells__find_bootable(const GPtrArray *cells, enum test_level level,
				       const struct fleet *fleet);

/*
 * After each of the @bootable among @cells, add an optional cell for what its container skips. That
 * container then runs the whole suite.
 */
void kernel_cells__add_optional(GPtrArray *cells, const GPtrArray *bootable,
				const struct profile *profile, const char *version);

void kernel_cells__prepare(const GPtrArray *cells, const struct kernel_choice *choice);
