/* A kernel's configuration: images/kernels/baseline.config, and a fragment on top of it. */
#pragma once

#include "util/util.h"

struct fragment {
	char *name;
	GStrv options; /* "CONFIG_X=y", each option once; one that is to be off has "=n" */
	GStrv optional; /* those of them that need not survive */
};

/* The names of the user's fragments and the shipped ones. */
GPtrArray *fragments__list(void);

/* @word is one of those names, or the path of a file. */
struct fragment *fragment__load(const char *word, GError **error);
void fragment__free(void *fragment);
typedef struct fragment fragment_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(fragment_t, fragment__free)

/* Its options as lines for a .config. */
char *fragment__text(const struct fragment *fragment);

/* Does the text of a .config have every option of the fragment? The error names any it lacks. */
bool fragment__is_in_config(const struct fragment *fragment, const char *config, GError **error);
