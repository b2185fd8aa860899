/* Finds the causes of a failed build in its output, a line at a time and in bounded memory. */
#pragma once

#include "model/record.h"

struct buildlog;

struct buildlog *buildlog__new(void);
void buildlog__free(struct buildlog *reader);
typedef struct buildlog buildlog_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(buildlog_t, buildlog__free)

/* @line is printable. It may be indented, but has no other prefix. */
void buildlog__feed(struct buildlog *reader, const char *line);

/* The first error of the source so far, once make has said that a command failed; else NULL. */
const struct cause *buildlog__first_error(const struct buildlog *reader);

/* Move each distinct error to @causes, the root cause first. */
void buildlog__causes(struct buildlog *reader, GPtrArray *causes);

/* A reference to the distinct warnings, as causes. NULL if there were too many to keep. */
GPtrArray *buildlog__warnings(const struct buildlog *reader);

/*
 * Did the machine stop the build before the source had an error? It did if a resource ran out,
 * storage failed, or a signal came from outside.
 */
bool buildlog__blames_machine(const struct buildlog *reader);

/* A recent complaint, or else the last line if that is not routine progress, or NULL. */
const char *buildlog__last_message(const struct buildlog *reader);
