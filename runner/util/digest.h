/* SHA-256, by OpenSSL, which is several times as fast as GLib's. Digests are in hexadecimal. */
#pragma once

#include "util/base.h"

struct digest *digest__new(void);
void digest__free(struct digest *sum);
typedef struct digest digest_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(digest_t, digest__free)

/* Nothing can be added after this. */
char *digest__finish(struct digest *sum);

void digest__bytes(struct digest *sum, const void *bytes, size_t size);

/* These delimit what they add, so that different sequences never give the same digest. */
void digest__text(struct digest *sum, const char *text);
bool digest__contents(struct digest *sum, const char *path, GError **error);

char *digest__of(const char *const *texts);
char *digest__of_bytes(const void *bytes, size_t size);

/* NULL if the file cannot be read. */
char *digest__of_file(const char *path);

/*
 * The digest of what the ELF file @path loads, but for its build id. Debug information is left out.
 * NULL if it has no such sections.
 */
char *digest__of_program(const char *path);
