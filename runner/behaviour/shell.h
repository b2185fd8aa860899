/* The container in which the commands of a comparison run, and the files that they read. */
#pragma once

#include "cache/disk_cache.h"
#include "log/sanitizer.h"
#include "model/cell.h"
#include "sandbox/sandbox.h"

#define BATCH_SOURCE "runner/behaviour/program/batch.c"

/* Where a container has the files that commands read. */
#define INPUTS_DIR "/tmp/inputs"

/* The container that the transcripts of one cell share. After an error, it runs nothing more. */
struct shell {
	/* The caller sets these, and keeps them. */
	const struct engine *engine;
	const struct cell *cell;
	const char *program; /* its name in the output */
	const struct disk_cache *disk;
	unsigned int slots, seconds;
	/* shell__open() sets the rest. */
	scratch_dir *dir;
	char *output, *work, *inputs; /* on the host; the last is copied to INPUTS_DIR */
	struct sandbox *sandbox; /* NULL until it is needed */
	const struct transcript *installed;
	struct sanitizer *sanitizer; /* for that one's program */
	GError *error;
};

void shell__open(struct shell *shell, const char *cache);
void shell__clear(struct shell *shell);

/* End the container, until it is next needed. A host may have room for only one. */
void shell__pause(struct shell *shell);

/*
 * Run @script in a new INPUTS_DIR, in a container of its own from @image, and keep the files that
 * it leaves as inputs. Its $CC is the image's compiler. It may fail, and leave none.
 */
void shell__make_inputs(struct shell *shell, const struct image *image, const char *script);

/* Run the @lines that batch.c reads, @jobs at a time, and return what it writes; or NULL. */
GBytes *shell__run_batch(struct shell *shell, const char *lines, unsigned int jobs);
