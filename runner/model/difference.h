/* How two builds of the program behave when they are given one command. */
#pragma once

#include "util/util.h"

enum difference_kind {
	DIFFERENCE_CRASH,
	DIFFERENCE_HANG,
	DIFFERENCE_FAILURE, /* it worked before */
	DIFFERENCE_SANITIZER,
	/* The kinds above are regressions, and the next three may be intended. */
	DIFFERENCE_OUTPUT, /* or exit status */
	DIFFERENCE_CPU_TIME,
	DIFFERENCE_MEMORY,
	DIFFERENCE_OLD_CRASH, /* both crash */
};

/* Its strings are printable. */
struct difference {
	enum difference_kind kind;
	char *cell;
	char *command;
	char *before, *after; /* a few lines of each, without a last newline */
	unsigned int count; /* of the commands that seem to have the same cause, with this one */
	GPtrArray *marks; /* one that shares any of these has that cause; they are not stored */
};

static inline bool difference__regresses(const struct difference *difference)
{
	return difference->kind <= DIFFERENCE_SANITIZER;
}

static inline bool difference__may_be_intended(const struct difference *difference)
{
	return !difference__regresses(difference) && difference->kind != DIFFERENCE_OLD_CRASH;
}

struct difference *difference__new(enum difference_kind kind, const char *cell,
				   const char *command);
void difference__free(void *difference);
typedef struct difference difference_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(difference_t, difference__free)

/* "perf report -s op: it crashes (and 6 more commands)" */
char *difference__describe(const struct difference *difference);

/* What it was and what it is, a line each, as in "before: exit status 0". */
GPtrArray *difference__lines(const struct difference *difference);

json_t *difference__to_json(const struct difference *difference);
/* NULL if @json is not one. */
struct difference *difference__from_json(const json_t *json);
