/* The kernels in the cache. Each is a folder named by its id, and never changes. */
#pragma once

#include "image/fragment.h"
#include "sandbox/machine.h"

enum kernel_kind {
	KERNEL_STORED, /* built by dm, or copied from a path */
	KERNEL_DISTRO, /* each image's own, which has no id until it is downloaded */
	KERNEL_HOST, /* the running one */
};

struct kernel {
	enum kernel_kind kind;
	char *name;
	char *option; /* how --kernel names it */
	char *id; /* NULL if it cannot be booted as things are */
	char *missing; /* then, why, and the command that mends it */
	char *release; /* NULL unless dm built it */
	const struct machine *machine; /* NULL if that is not known */
};

/*
 * @word is "distro", "host", the name of a kernel that dm builds, or [NAME=]PATH for one that it
 * did not, which is then copied into @cache.
 */
struct kernel *kernel__find(const char *word, const char *cache, GError **error);
void kernel__free(void *kernel);
typedef struct kernel kernel_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(kernel_t, kernel__free)

/* The names of all fragments, and of any other kernels that dm has built. */
GPtrArray *kernels__list(const char *cache);

/* From now on, the name of @fragment means the kernel @id. */
bool kernel__store(const struct fragment *fragment, const char *id, const char *cache,
		   GError **error);
