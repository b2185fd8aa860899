/* What libFuzzer calls, and what the targets share. */
#pragma once

#include <stdint.h>
#include <sys/mman.h>

#include "util/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file that holds @data, open at its start. */
static inline int file_of(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", 0);

	g_assert_cmpint(pwrite(fd, data, size, 0), ==, size);
	return fd;
}

static inline void assert_printable(const char *text, bool one_line)
{
	g_assert_true(g_utf8_validate(text, -1, NULL));
	g_assert_null(strpbrk(text, one_line ? "\033\r\n" : "\033\r"));
}
