/*
 * Numbered places in a pool that all dms on this host share. A lease is a name in the kernel's
 * abstract socket namespace, so it needs no file, and ends with its holder however that dies.
 */
#pragma once

#include "util/base.h"

struct lease {
	int socket;
	unsigned int number; /* below the pool's size */
};

/* A free place of the @size in @pool, or NULL. @error is set only if that is unknown. */
struct lease *lease__try(const char *pool, unsigned int size, GError **error);

/* The same, but wait for one. NULL, with @error, if dm is interrupted. */
struct lease *lease__wait(const char *pool, unsigned int size, GError **error);

void lease__free(struct lease *lease);
typedef struct lease lease_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(lease_t, lease__free)
