/* Linux perf, as a project for the runner. */
#pragma once

#include "project/project.h"

#define PERF_DIR "tools/perf"
#define MANUAL_DIR PERF_DIR "/Documentation"
#define TESTS_MAKE PERF_DIR "/tests/make"
#define WORKLOADS "profiler/workloads"
#define KNOWN_FILE "profiler/known.json"
#define PERF_BINARY OUTPUT_DIR "/perf"

#define EXIT_USAGE_OF_PERF 129

/* For a build in the tree. It is in the output, so that its actions are cached. */
#define SOURCE_COPY OUTPUT_DIR "/source"

/* What tests would find missing in @sandbox, a container of @image with @work mounted. */
GStrv perf__missing_abilities(struct sandbox *sandbox, const struct image *image, const char *work);

/* These implement struct project. */
char *perf__skip_reason(const struct cell *cell, const char *dir);
bool perf__build(struct build_job *build);
void perf__verify(struct job *job);
bool perf__clean(struct build_job *build);
bool perf__test(struct test_job *tests);
GPtrArray *perf__test_command(struct sandbox *sandbox, const struct cell *cell, const char *word,
			      const char *const *wrapper, GError **error);

/* And these, struct change_rules. */
enum file_role perf__file_role(const char *dir, const char *path);
GPtrArray *perf__test_files_for(const char *dir, const char *path);
GPtrArray *perf__tests_in(const char *dir, const GPtrArray *files, const GPtrArray *tests);
struct build_hint perf__build_hint(const char *dir, const char *path, const json_t *lines,
				   const struct c_branch *branch);

/* And these, struct behaviour_rules. */
void perf__make_inputs(struct shell *shell, const GPtrArray *images);
bool perf__is_recording(const char *start, size_t size);
void perf__list_commands(struct command_list *list, struct transcript *transcript, bool thorough);

#define IGNORES_LTO "this source ignores LTO=1, which perf has from 6.6"
