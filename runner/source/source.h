/* From a URL, tarball, directory or git revision to an immutable snapshot in the cache. */
#pragma once

#include "model/plan.h"
#include "project/project.h"

struct source_request {
	const char *location;
	const char *rev; /* may be NULL */
	const struct project *project;
	const char *cache;
	const char *results; /* is no part of a directory that holds it */
};

/* Fill in @source. An error names it, and leaves nothing behind. */
bool source__acquire(struct source *source, const struct source_request *request, GError **error);

/*
 * See that the cache has @plan's snapshot, which may have been removed, or damaged by a power cut.
 * @request has no revision, and needs a location only if that is not the plan's.
 */
bool source__restore(const struct plan *plan, struct source_request request, GError **error);

/* The top of the tree that @location means, or NULL if that is no folder. */
char *source__folder(const char *location, const struct project *project);

/* @location as it may be shown, and given to dm again in any directory: without a password. */
char *source__public_name(const char *location);

/* A name for the tree @dir: the branch or description of @rev, which may be NULL, or else @dir. */
char *source__folder_name(const char *dir, const char *rev);

/* Name a @source that was acquired from a folder so, if that is a git tree or was given as ".". */
void source__name_folder(struct source *source, const struct source_request *request);
