/* A profile of the matrix, as the command line amends it. */
#pragma once

#include "plan/matrix.h"

/* What the command line says. All may be NULL. */
struct choices {
	const char *profile;
	const char *compilers, *lto, *variants, *tests, *kernels; /* as typed */
	bool no_tests;
	bool custom; /* the variant of --make is wanted beside any of @variants */
	bool images_named;
};

struct profile {
	const struct matrix *matrix;
	json_t *settings; /* every key of a profile but the rules, inherited or by default */
	json_t *overrides; /* the axes that options gave */
	GPtrArray *layers; /* objects with "exclude" and "include", in the order they apply */
	GStrv test_names; /* from --tests, or NULL */
	GStrv kernels; /* as --kernel names them; may be NULL */
	GStrv source_variants; /* those that the source defines, once it has been asked */
	bool images_named, custom;
};

/* It borrows @matrix. */
struct profile *profile__new(const struct matrix *matrix, const struct choices *choices,
			     GError **error);
void profile__free(struct profile *profile);
typedef struct profile profile_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile_t, profile__free)

/* Is the setting @key true? */
bool profile__is(const struct profile *profile, const char *key);

/* Is the setting @key the word @value, in any letter case? */
bool profile__says(const struct profile *profile, const char *key, const char *value);

/* The globs of the images that the profile and its includes name. */
GStrv profile__images(const struct profile *profile);

/* Those that it, its rules and the matrix's expected failures and flaky tests name in any way. */
GStrv profile__images_in_rules(const struct profile *profile);

/* Has it any variant that is built from a source? */
bool profile__needs_source(const struct profile *profile);

/* Has it a variant that only the source can define? */
bool profile__needs_source_variants(const struct profile *profile);

/* Take the @names of the source's variants. It is an error if --variant named another. */
bool profile__set_source_variants(struct profile *profile, GStrv names, GError **error);

/* The source's own spelling of its variant @name, or NULL. */
const char *profile__source_variant(const struct profile *profile, const char *name);
