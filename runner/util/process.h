/* Programs on the host. A failure's error names the program and gives its last complaint. */
#pragma once

#include "util/base.h"

/* What a child gets when the thread that started it ends, however that happens. */
enum orphan {
	ORPHAN_LEFT = 0,
	ORPHAN_KILLED = SIGKILL,
	ORPHAN_ASKED = SIGTERM, /* so that it can tidy up */
};

/*
 * Start @argv in a session of its own: a Ctrl-C reaches dm alone, which then ends it properly.
 * Its stderr goes to @stderr_file unless that is NULL.
 */
GSubprocess *process__spawn(const char *const *argv, GSubprocessFlags flags, FILE *stderr_file,
			    enum orphan orphan, GError **error);

/* Wait for @process for @seconds. Then ask it and its children to end, and soon after kill it. */
void process__end(GSubprocess *process, unsigned int seconds);

/* Wait for @process, discarding its output. After @seconds, kill it and return false. */
bool process__wait(GSubprocess *process, unsigned int seconds);

/* Send @signal to each process on the host that has an argument ending in @word, and count them. */
unsigned int processes__signal(const char *word, int signal);

/* Run @argv and return its output. NULL unless it exits 0. */
GBytes *process__bytes(const char *const *argv, GError **error);

/* The same as a string, without trailing white space. */
char *process__output(const char *const *argv, GError **error);

/* The same, with @input as its stdin. */
char *process__filter(const char *const *argv, GBytes *input, GError **error);

/* As process__output(), but it is killed after @seconds. */
char *process__ask(const char *const *argv, unsigned int seconds, GError **error);

/* Run @argv, with a status line that has @title. If it fails, the end of its output is printed. */
bool process__run(const char *const *argv, const char *title, GError **error);

/* Run @argv for at most @seconds, with @input as its stdin and all its output on dm's stderr. */
bool process__feed(const char *const *argv, FILE *input, unsigned int seconds, GError **error);

/* The line of a program's @stderr_text that best says why it failed. */
char *process__error_line(const char *stderr_text);

/* The same for the end of the file that was its stderr. NULL if that is empty. */
char *process__error_line_in(FILE *stderr_file);

/* The descriptor of one of a process's pipes. */
int process__pipe_fd(gpointer stream);

bool process__is_installed(const char *program);
