/* All that is in a folder, at any depth. Links are not followed. */
#pragma once

#include "util/digest.h"

/* Paths below @dir, such as "/util/x.c", in order: their struct stat. */
GTree *listing__new(const char *dir);

#define for_each_listed(node, listing) \
	for (GTreeNode *node = g_tree_node_first(listing); (node); (node) = g_tree_node_next(node))

/* A digest of the paths in @dir, and of their modes, sizes and times. */
char *listing__stamp(const char *dir);

/* Add to @sum the file @path, or all in that folder: names, modes, contents and links' targets. */
void listing__digest(struct digest *sum, const char *path);

/* Have the folders the same paths, modes and contents? That is far quicker to tell than a hash. */
bool listing__same_contents(const char *left, const char *right);

/* The disk space that @path takes, with all in it. */
guint64 listing__bytes(const char *path);
