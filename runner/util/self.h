/* This build of dm, and the host that it runs on. */
#pragma once

#include <sys/utsname.h>

#include "util/base.h"

/* "1.0+1a2b3c4d": the release, and a digest of dm's sources and of the files that its steps use. */
const char *self__version(void);

/* A digest of only those of dm's sources that run a traced build and decide what it may reuse. */
const char *self__build_digest(void);

/*
 * The path of a shipped file: in ../share/dm from the binary, or else in the checkout that built
 * it.
 */
char *self__shipped(const char *name);

const struct utsname *self__host(void);
