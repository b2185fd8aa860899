/* The small programs in profiler/workloads/. */
#pragma once

#include "util/base.h"

/* Copy NAME.c into the folder @work. */
bool workload__stage(const char *work, const char *name, GError **error);

/* Put a file in @work for a container to read, in place of whatever it left under that name. */
bool workload__write(const char *work, const char *name, const void *bytes, size_t size,
		     GError **error);
