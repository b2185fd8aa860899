/* What an ELF file says of itself, through libelf and libdw. The file is not trusted. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "util/util.h"

struct symbol {
	/* These belong to the binary. */
	const char *name;
	const char *section; /* NULL if it is undefined or absolute */
	guint64 address, size;
	unsigned char type; /* STT_* */
};

struct binary {
	int fd;
	Elf *elf;
	Dwarf *dwarf; /* NULL if it has none */
	GElf_Ehdr header;
	GPtrArray *symbols; /* static and dynamic */
	bool stripped;
	GPtrArray *libraries; /* DT_NEEDED */
	GPtrArray *comments; /* .comment, where each compiler and linker signs */
};

/* The file @name in the untrusted folder @dir. The error's message does not name it. */
struct binary *binary__open(const char *dir, const char *name, GError **error);
void binary__close(struct binary *binary);
typedef struct binary binary_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(binary_t, binary__close)

/* Is @symbol @name, perhaps with a suffix by which a compiler made it unique or special? */
bool symbol__is(const char *symbol, const char *name);

/* The defined symbol of that name, or NULL. */
const struct symbol *binary__symbol(const struct binary *binary, const char *name);

bool binary__has_section(const struct binary *binary, const char *name);

/* How many relocations of an object point into the section @name. Only REL, BPF's kind, counts. */
unsigned int binary__relocations_to(const struct binary *binary, const char *name);

/* The distinct DW_AT_producer strings of its C and C++ units: all, or those with @function. */
GPtrArray *binary__producers(const struct binary *binary, const char *function);

/* A variable at file scope, as DWARF has it. */
struct variable {
	guint64 size;
	bool placed; /* it is in one piece, at @address */
	guint64 address;
	bool in_pieces;
};

bool binary__variable(const struct binary *binary, const char *name, struct variable *variable);

/* The name of a struct in its DWARF that matches @glob, or NULL. It belongs to the binary. */
const char *binary__find_struct(const struct binary *binary, const char *glob);

/* The offset of @member in "struct @type". */
bool binary__member(const struct binary *binary, const char *type, const char *member,
		    guint64 *offset);
