/* What the tracer, its preloaded library and dm say to each other. Paths are a container's. */
#pragma once

#include <inttypes.h>

#define TRACER_DIR "/tmp/work"
#define TRACER_SOURCE "/src"
#define TRACER_OUTPUT "/tmp/build/perf"
#define TRACER_OLD_OUTPUT "/tmp/build/old"
#define TRACER_DONOR "/tmp/build/donor"
#define TRACER_LIBRARY TRACER_DIR "/preload.so"

/* In TRACER_DIR, each with one line. */
#define NOT_LOADED_FILE "not-loaded" /* only if a program has failed to load the library */
#define TIMES_FILE "times"

/* In TRACER_DIR. Each event is its letter, its action's number, a space, its text and a NUL. */
#define EVENTS_FILE "events"

enum event {
	EVENT_BEGIN = 'B',
	EVENT_KEY = 'k', /* a hash of its command, folder and environment */
	EVENT_SCRIPT = 'S', /* a shell script that runs it again */
	EVENT_SILENT = 'Q', /* its output is discarded, as a feature test's is */
	EVENT_STEERS = 'M', /* it is a make */
	EVENT_PINNED = 'P', /* it has done what a copy of its files would not */
	EVENT_RESTORED = 'U', /* it did not run: its files were copied from the old build */
	EVENT_SHARE_KEY =
		'h', /* like its key, but without the variables that only a script can use */
	EVENT_COMPILING = 'C', /* it has started a compiler */
	EVENT_COMPILED = 'c', /* that has ended, and this is share.c's account of it */
	EVENT_PRINTED = 'p', /* it has written this to the log */
	EVENT_PRIVATE = 'X', /* it has done something that keeps other cells from using its work */
	EVENT_SHARED = 's', /* it has taken the donor's offer of this key */
	EVENT_PASSED = 'K',
	EVENT_READ = 'r', /* of a file, a link, or a folder's list; by its real path */
	EVENT_WRITE = 'w',
	EVENT_REMOVE = 'u',
	EVENT_NAME = 'n', /* it has asked whether something of this name exists */
	EVENT_UNKNOWN = '?', /* it has done this, which the trace cannot account for */
	EVENT_LOADED =
		'L', /* the library has started in a process; the tracer keeps this to itself */
	EVENT_END = 'E', /* no event has been lost */
};

/*
 * A lookup in the output folder is reported twice more: as its name after this prefix, and as the
 * hash of its folder's path. Many files there share a name, but few share both.
 */
#define OUTPUT_MARK "O="
#define FOLDER_MARK "O@%" PRIx32

/* TRACER_DIR has a file of this prefix and a key for each action that may be restored. */
#define OFFER_PREFIX "offer-"
/* The same for the donor's actions, by their share key or the hash of their object's path. */
#define DONOR_OFFER_PREFIX "donor-"

/* Each item of an offer is one of these, a text, and a NUL. */
enum offer_item {
	/* Only a donor's offers have these. */
	OFFER_COMMAND = 'c', /* the action's script, or the account of its compilation */
	OFFER_SCRIPT = 's', /* the path of a file that it read, and that may use its environment */
	OFFER_PRINT = 'p', /* what it printed; this comes last */
	/* The text of the others is a path below the output folder. */
	OFFER_PRESENT = '?', /* must be there */
	OFFER_INPUT = '=', /* must be as it is in the old build */
	OFFER_ABSENT = '!', /* must not be there yet */
	/* These items create something. They come after all the conditions. */
	OFFER_FOLDER = 'd',
	OFFER_FILE = 'f',
};

#define KEY_FORMAT "%016" PRIx64
#define KEY_SIZE 17

#define HASH_START 0xcbf29ce484222325
#define HASH_PRIME 0x100000001b3

/* FNV-1a */
static inline uint64_t hash(uint64_t sum, const char *text)
{
	while (*text)
		sum = (sum ^ (unsigned char)*text++) * HASH_PRIME;
	return sum;
}

/* The same for @path as far as its last slash. */
static inline uint32_t hash_folder(const char *path)
{
	uint64_t sum = HASH_START, folder = 0;

	for (; *path; path++) {
		if (*path == '/')
			folder = sum;
		sum = (sum ^ (unsigned char)*path) * HASH_PRIME;
	}
	return (uint32_t)(folder ^ folder >> 32);
}
