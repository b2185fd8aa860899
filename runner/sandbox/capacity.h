/* How much this host lets dm run at once. */
#pragma once

#include "util/util.h"

#define GUEST_GIGABYTES 2
#define RECORDINGS_WANTED 4 /* for a process: some tests ask for larger buffers, or for several */

struct capacity {
	unsigned int cpus; /* that dm may use */
	guint64 memory; /* likewise */
	unsigned int slots; /* unless -j says otherwise */
	unsigned int containers; /* of all this user's dms */
	const char *containers_limit; /* what there is too little of for more */
	unsigned int guests; /* of all dms */
	/* The bytes of perf's buffers that a user may lock, and a process beyond that. */
	guint64 user_locked, process_locked;
};

/* It is measured at the first call, which also raises dm's own limit of open files. */
const struct capacity *capacity__get(void);

/*
 * One "perf record" takes all that a user may lock. Does that leave too little for the user's other
 * processes to record?
 */
bool capacity__locked_memory_is_short(void);
