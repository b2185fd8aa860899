/*
 * The reports of ASan, LSan and UBSan. Each is known by its kind and the functions at the top of
 * its stack, which stay the same while addresses and line numbers change.
 */
#pragma once

#include "util/util.h"

/*
 * With these, a leak does not change the exit status, and an error aborts. dm names the frames,
 * because a sanitizer would take half a second in each process to do that.
 */
#define SANITIZER_OPTIONS "symbolize=0:print_stacktrace=1:exitcode=0:abort_on_error=1"

/* For the program @name in the untrusted folder @dir. One thread may use it at a time. */
struct sanitizer *sanitizer__new(const char *dir, const char *name);
void sanitizer__free(struct sanitizer *sanitizer);
typedef struct sanitizer sanitizer_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sanitizer_t, sanitizer__free)

/* Returns a line for each report in @text, by a key such as "leak in zalloc, evsel__new". */
json_t *sanitizer__read(struct sanitizer *sanitizer, const char *text);

/* How many of those @reports are of the same kind as the one with @key. */
unsigned int sanitizer__count_like(json_t *reports, const char *key);
