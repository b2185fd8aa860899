/* What one line of a build's output is, by the formats of compilers, linkers and other tools. */
#pragma once

#include "model/record.h"

enum line_kind {
	/* These give a cause. */
	LINE_MACHINE, /* a resource ran out, storage failed, or a signal came from outside */
	LINE_ERROR,
	LINE_MISSING_INCLUDE, /* of a Makefile; make may yet know how to make it */
	LINE_MISSING_TOOL,
	LINE_PROBE, /* an error in what looks like a feature probe */
	LINE_SUSPECT, /* an error that a Makefile's $(shell) may well survive */
	/* These do not. */
	LINE_LINK_FAILED, /* what a driver says after its linker has given the reason */
	LINE_FAILED_COMMAND,
	LINE_PROGRESS,
	LINE_NOISE,
	LINE_OTHER,
};

/* A pattern, with no groups, that matches the start of a line which only a build prints. */
extern const char diagnostic__line_starts[];

/* A raw pattern for what a log must have for a cause or a test's result to be near. */
extern const char diagnostic__signs[];

/* @line is trimmed, and in any language. *@cause is set to a new one if the line gives one. */
enum line_kind diagnostic__read(const char *line, struct cause **cause);

/* The warning of a compiler, assembler or linker that @line is, or NULL. */
struct cause *diagnostic__warning(const char *line);

/* Would the message of an exception, @line, be of the kind LINE_MACHINE? */
bool diagnostic__blames_machine(const char *line);

/* Does make's @line quote the file that @include, a LINE_MISSING_INCLUDE, is about? */
bool diagnostic__names_include(const char *line, const char *include);

/* The exit status in a line of the kind LINE_FAILED_COMMAND. */
unsigned int diagnostic__command_status(const char *line);
