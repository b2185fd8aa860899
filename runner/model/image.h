/* A container image and its measured facts. docs/matrix.md lists the facts. */
#pragma once

#include "util/util.h"

struct image {
	char *name; /* "debian:13" */
	char *id; /* NULL while it is only a recipe */
	bool classic; /* made for classic dm, not by this one */
	unsigned int row; /* its number in the summary */
	json_t *facts; /* name: string; empty until measured */
	json_t *packages; /* name: version; likewise */
	char *problem; /* why it could not be built or measured, or NULL */
};

/* The fact that has the version of the distro's own perf, and shell code that gives its path. */
#define PACKAGED_FACT "perf"
#define PACKAGED_DIR "/usr/share/dm/packaged"
#define PACKAGED_PROGRAM "\"$(PATH=" PACKAGED_DIR ":$PATH; command -v perf)\""

/* The variables with which an image changes how it builds. Each is a fact of that name. */
extern const char *const image_variables[];

struct image *image__new(const char *name, const char *id);
void image__free(void *image);

/* For g_ptr_array_sort(): by name, then as versions. */
int image__compare(const void *a, const void *b);

/* The image called @name, in any letter case, or NULL. */
struct image *images__find(const GPtrArray *images, const char *name);

/* A fact's value, or "" if it is not so: a tool that is missing, a variable that is not set. */
const char *image__fact(const struct image *image, const char *name);
bool image__has(const struct image *image, const char *name);

/* Can the @machine that uname names run programs for a compiler's @target? */
bool machine__runs(const char *machine, const char *target);

/* Can this host run what the image's compiler makes? */
bool image__is_native(const struct image *image);

/* The fact "TOOL_SUFFIX", such as gcc_banner. */
const char *image__tool_fact(const struct image *image, const char *tool, const char *suffix);

/* What a compiler or one of the binutils is called in @image: a cross image has a prefix. */
char *image__program(const struct image *image, const char *tool);

/* Is @name "gcc", "clang", or one of them with a version, as in "gcc-12"? */
bool compiler__is_valid(const char *name);
bool compiler__is_clang(const char *name);

/* -1, 0 or 1, by as many leading numbers as @bound has: "6.7.2" and "6.7.rc1" equal "6.7". */
int version__compare(const char *version, const char *bound);

json_t *image__to_json(const struct image *image);
struct image *image__from_json(json_t *json);
