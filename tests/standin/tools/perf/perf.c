/*
 * Behaves as "perf version" and "perf test" do. Each line of ./suite is "ID|NAME|SHELL COMMAND";
 * one with no command heads its subtests.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "plant.h"

#ifdef HAVE_LIBELF
#include <libelf.h>
#define LIBELF (elf_version(EV_CURRENT) ? "on" : "OFF")
#else
#define LIBELF "OFF"
#endif

#ifndef ZLIB
#define ZLIB "on"
#endif

static void run_test(const char *id, const char *name, const char *command)
{
	const char *verdict = "Ok";
	int status;

	fprintf(stderr, "%3s: %s:\n--- start ---\n", id, name);
	status = system(command); /* NOLINT(cert-env33-c) */
	if (WIFSIGNALED(status))
		fprintf(stderr, "---- unexpected signal (%d) ----\n", WTERMSIG(status));
	else
		fprintf(stderr, "---- end(%d) ----\n", -WEXITSTATUS(status));
	if (status)
		verdict = WEXITSTATUS(status) == 2 ? "Skip" : "FAILED!";
	fprintf(stderr, "%3s: %-40s: %s\n", id, name, verdict);
}

static void run_suite(const char *filter)
{
	FILE *suite = fopen("suite", "re");
	char line[512];

	while (suite && fgets(line, sizeof(line), suite)) {
		const char *id = strtok(line, "|"), *name = strtok(NULL, "|");
		const char *command = strtok(NULL, "\n");
		long number = strtol(filter, NULL, 10);

		if (!strcmp(filter, "list"))
			fprintf(stderr, "%3s: %s\n", id, name);
		else if (command &&
			 (number ? number == strtol(id, NULL, 10) : !!strstr(name, filter)))
			run_test(id, name, command);
	}
}

int main(int argc, char **argv)
{
	if (argc < 3)
		puts("perf version stand-in");
	else if (!strcmp(argv[1], "version"))
		printf("  libelf: [ %-3s ]\n    zlib: [ %-3s ]\n", LIBELF, ZLIB);
	else
		run_suite(argv[argc - 1]);
	return strcmp(argv[argc - 1], "-h") != 0 ? 0 : 129;
}
