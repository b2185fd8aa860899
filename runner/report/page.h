/* Writing HTML and XML. dm's pages fetch nothing, and can be read without their script. */
#pragma once

#include "store/run.h"

/* As fprintf(), but the arguments stay text. */
void markup(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

void page__begin(const char *title, FILE *out);
void page__end(FILE *out);

/* A status as a sign and @label, so that colour is never all that tells. */
void page__badge(enum status status, const char *label, FILE *out);

/* Open the panel "KINDINDEX" of @run's page, with a link back to the @section of that @name. */
void page__begin_panel(const struct run *run, char kind, size_t index, const char *section,
		       const char *name, FILE *out);

/* A command for the reader to copy. */
void page__command(const char *command, FILE *out);

/* The markup of a link from one run's page to that of the earlier or @later run @id. */
char *page__run_link(const char *id, bool later);
/* This holds the place of the link to a later run, until there is one. */
#define NO_LATER_RUN "<!-- no later run -->"

/* In a run's folder, and beside the runs. */
#define RUN_PAGE "report.html"
#define INDEX_PAGE "index.html"
