/* dm's own checks of a built perf. A new one is a file here, a line below and a row in list.c. */
#pragma once

#include "profiler/binary.h"
#include "profiler/test_session.h"

/* A check under way. It must end with check__set_verdict(), as the helpers do when they fail. */
struct check_run {
	struct test_session *session;
	struct job *job;
	struct result *result;
};

/* Run those that the cell wants, and add them to the record. */
void checks__run(struct test_session *session);

void check__smoke(struct check_run *check);
void check__foreign_smoke(struct check_run *check);
void check__data_symbol(struct check_run *check);
void check__data_type(struct check_run *check);
void check__call_graph(struct check_run *check);
void check__lbr_stitch(struct check_run *check);
void check__autofdo(struct check_run *check);
void check__bpf_sections(struct check_run *check);
void check__branch_profile(struct check_run *check);
void check__bpf_branch(struct check_run *check);

/* Did dm build the guest's kernel, and with PROFILE_ALL_BRANCHES? */
bool check__profiles_branches(const struct check_run *check);

/* Always returns false, so that a helper that cannot go on can return it. */
bool check__set_verdict(struct check_run *check, enum status status, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/*
 * Each of these sets the verdict to Skip, and returns false, if the check cannot apply. A packaged
 * perf has no source, and is taken to have what is in @file from the version @since, or always if
 * that is NULL.
 */
bool check__needs_source(struct check_run *check, const char *file, const char *since,
			 const char *what);
bool check__needs_feature(struct check_run *check, const char *const *any_of, const char *what);
bool check__needs_events(struct check_run *check);
bool check__needs_program(struct check_run *check, const char *program);

/* The path of the first program in the container's PATH that matches @glob, or NULL. */
char *check__find_program(struct check_run *check, const char *glob);

/* Copy workloads/NAME.c to WORK_DIR. */
bool check__stage(struct check_run *check, const char *name);

/* Build workloads/NAME.c as @output in WORK_DIR, with the cell's compiler and LTO setting. */
struct binary *check__build(struct check_run *check, const char *name, const char *output,
			    const char *const *flags);

/* Run @argv in WORK_DIR, and return its output. If it does not exit 0, the check fails. */
char *check__run(struct check_run *check, const char *const *argv);

/* The same, but the check goes on. Returns the exit status. */
int check__try(struct check_run *check, const char *const *argv, char **output);

/* Set the verdict from the @status, other than 0, and the @output of such a try. Returns false. */
bool check__report_exit(struct check_run *check, const char *const *argv, int status,
			const char *output);

/* "perf record" user-space samples of WORK_DIR's @program into @data. @options may be NULL. */
bool check__record(struct check_run *check, const char *program, const char *data,
		   const char *const *options);

/* Write @bytes to WORK_DIR/@name. */
bool check__write(struct check_run *check, const char *name, const void *bytes, size_t size);
