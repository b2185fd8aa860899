/* What a project knows of its own files, by which the gate chooses its work from a change. */
#pragma once

#include "coverage/c_source.h"
#include "model/result.h"

enum file_role {
	FILE_OTHER, /* any test may read it as it runs */
	FILE_MAKEFILE,
	FILE_CODE, /* it matters only for what the build makes of it */
	FILE_TEST_CODE, /* likewise, and it may define tests */
	FILE_TEST_SCRIPT, /* it is one test, and no other uses it */
	FILE_MANUAL, /* no test reads it, and a plain build may not */
	FILE_UNUSED, /* nothing reads it */
};

/* A build that uses what a plain one leaves out. Each member may be NULL. */
struct build_hint {
	char *arch; /* as the source calls it */
	char *target; /* a glob for the target of that machine's compiler */
	char *variant; /* one that the source defines */
	char *arguments; /* what that gives to make */
};

/* Each @path is from the top of the snapshot in @dir. */
struct change_rules {
	enum file_role (*role)(const char *dir, const char *path);

	/* The files whose tests probably exercise @path. A file of tests is its own. */
	GPtrArray *(*test_files_for)(const char *dir, const char *path);

	/* Those of @tests, which are struct result, that are defined in any of @files. */
	GPtrArray *(*tests_in)(const char *dir, const GPtrArray *files, const GPtrArray *tests);

	/* What uses the @lines of @path. @branch is NULL unless a plain build reads the file. */
	struct build_hint (*hint)(const char *dir, const char *path, const json_t *lines,
				  const struct c_branch *branch);

	/* The source's own variant that builds in the tree, or NULL if it has none. */
	const char *(*in_tree_variant)(const char *dir);
};

static inline bool file_role__is_code(enum file_role role)
{
	return role == FILE_CODE || role == FILE_TEST_CODE;
}

static inline void build_hint__clear(struct build_hint *hint)
{
	g_free(hint->arch);
	g_free(hint->target);
	g_free(hint->variant);
	g_free(hint->arguments);
}

typedef struct build_hint build_hint_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(build_hint_t, build_hint__clear)
