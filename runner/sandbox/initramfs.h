/* The archive that lets a kernel whose 9p is modular reach its root. */
#pragma once

#include "util/util.h"

/* Write an initramfs to @path, with the program @init and the files of the folder @modules. */
bool initramfs__write(const char *path, const char *init, const char *modules, GError **error);
