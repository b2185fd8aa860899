/* The images that dm knows how to make: a line of images/FAMILY/releases. See docs/matrix.md. */
#pragma once

#include "util/util.h"

struct recipe {
	char *name;
	char *dir; /* its family's */
	char *base; /* an image in a registry or, without a slash, Debian's SUITE[:ARCH] */
	bool never_built; /* by dm's authors */
	GStrv settings; /* "name=value" is for the build; "NAME=value" stays in the image */
};

/* The user's recipes, and the shipped ones that those do not replace. */
GPtrArray *recipes__load(GError **error);

/* The path of its family's file @name: the user's, or else that of the shipped family so named. */
char *recipe__file(const struct recipe *recipe, const char *name);

/* Add the packages that the family's file @list has for @recipe to the two arrays. */
bool recipe__packages(const struct recipe *recipe, const char *list, GPtrArray *required,
		      GPtrArray *optional, GError **error);

/* Why this host cannot build and run @recipe, by its setting "hosts"; NULL if it can. */
char *recipe__skip_reason(const struct recipe *recipe);

/* The recipe called @name, or NULL. */
const struct recipe *recipes__find(const GPtrArray *recipes, const char *name);

/* The folders that are searched for families and for kernels/, the user's first. */
GStrv recipes__folders(void);
