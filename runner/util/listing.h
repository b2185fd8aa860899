/* All that is in a folder, at any depth. Links are not followed. */
#pragma once

#include <sys/stat.h>

#include "util/base.h"

/* Paths below @dir, such as "/util/x.c", in order: their struct stat. */
GTree *listing__new(const char *dir);

#define for_each_listed(node, listing) \
	for (GTreeNode *node = g_tree_node_first(listing); (node); (node) = g_tree_node_next(node))

/* Have these two the same type, mode, size and time of last change? Either may be NULL. */
bool stat__same(const struct stat *a, const struct stat *b);

/* A digest of the paths in @dir, and of what stat__same() compares. */
char *listing__stamp(const char *dir);

/* Add to @sum the file @path, or all in that folder: names, modes, contents and links' targets. */
void listing__digest(GChecksum *sum, const char *path);

/* Have the folders the same paths, modes and contents? That is far quicker to tell than a hash. */
bool listing__same_contents(const char *left, const char *right);

/*
 * Replace files of @dir with hard links to the equal ones at the same paths in @other, if they
 * match @glob and have at @least that many bytes. A file that cannot be linked stays as it is.
 */
void listing__link_equal(const char *dir, const char *other, const char *glob, off_t least);

/* The disk space that @path takes, with all in it. */
guint64 listing__bytes(const char *path);
