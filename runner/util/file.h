/* Files and folders, some of which code from strangers has written. */
#pragma once

#include "util/base.h"

/* The path of a folder that is removed, with all in it, when the variable goes out of scope. */
typedef char scratch_dir;
void scratch_dir__remove(scratch_dir *dir);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scratch_dir, scratch_dir__remove)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* A descriptor for flock() that stands for the folder @dir, or -1. It survives an exec. */
int file__open_lock(const char *dir);

/* Wait for sole use of the folder @dir, among the dms of any host. NULL if it cannot be written. */
typedef FILE file_lock;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(file_lock, fclose)
file_lock *file__lock(const char *dir);

#define DISK_BLOCK_BYTES 4096

#define SCRATCH_FOLDER "tmp"
#define SCRATCH_PREFIX "dm-scratch-"

/* A new folder in @cache, from which a rename reaches any other place in the cache. */
scratch_dir *scratch_dir__new(const char *cache, GError **error);

/* Set @error to "@path: <errno's text>" and return false. */
bool file__error(const char *path, GError **error);

/* mkdir -p */
bool file__make_dir(const char *path, GError **error);

/* Have the file or folder @path on disk, so that it outlasts a power cut. */
void file__sync(const char *path);

/* rm -rf, as far as it goes. Links are not followed. */
void file__remove_tree(const char *path);

/* The names in @dir, sorted; none if it cannot be read. */
GStrv file__list(const char *dir);

/*
 * The real path of @name in the untrusted folder @root, or NULL unless it is a regular file that
 * is reached without leaving @root. Nothing may be writing to @root.
 */
char *file__beneath(const char *root, const char *name);

/* The same file's contents, or NULL. This is for text, so it is NULL for a huge file too. */
char *file__read_beneath(const char *root, const char *name);

/* The contents of a file of dm's own or of the kernel's, or NULL. */
char *file__text(const char *path);
GBytes *file__bytes(const char *path);

/* All of @file that has not been read yet. */
GBytes *file__rest(FILE *file, GError **error);

/* Make the new file @to a copy of @from. */
bool file__copy(const char *from, const char *to, GError **error);

bool file__same_contents(const char *left, const char *right);

/* Put a file in @dir for a container to read, in place of whatever it left under that name. */
bool file__put(const char *dir, const char *name, const void *bytes, size_t size, GError **error);
bool file__put_text(const char *dir, const char *name, const char *text, GError **error);

/* The same for a copy of the shipped file @name, under its last name. */
bool file__put_shipped(const char *dir, const char *name, GError **error);

/* The contents of a file that is shipped with dm. */
char *file__read_shipped(const char *name, GError **error);

/* A hand-written file, made printable. One that cannot be read is bad input. */
char *file__read_text(const char *path, GError **error);
