/* Giving each kernel cell of a plan its kernel and its root, or the reason why it has none. */
#pragma once

#include "image/fleet.h"
#include "model/cell.h"

/* The kernels that @words name, as --kernel does. */
GPtrArray *kernel_cells__find_kernels(const char *const *words, const char *cache, GError **error);

struct kernel_choice {
	const GPtrArray *kernels;
	const struct fleet *fleet;
	bool fetch; /* without this, as in a dry run, nothing is downloaded, and cells may lack ids
		     */
	bool optional; /* only the profile asks for them, here: a missing QEMU is then a Skip */
};

void kernel_cells__prepare(const GPtrArray *cells, const struct kernel_choice *choice);
