/* The shell commands with which a program is tried, as its own usage texts give them. */
#pragma once

#include "behaviour/transcript.h"

struct listed_command {
	char *line;
	char *usage; /* what it uses of those texts, such as "perf report --sort=dso" */
	bool guessed; /* it has a value that the program may rightly refuse */
};

struct command_list {
	GPtrArray *lines; /* in their order */
	GHashTable *by_line;
	GHashTable *usages;
};

struct command_list *command_list__new(void);
void command_list__free(struct command_list *list);

/* The strings are copied. A line that is there already is left as it is. */
void command_list__add(struct command_list *list, struct listed_command command);

/* What a project knows of its program's behaviour. */
struct behaviour_rules {
	/* Add to the shell's inputs. The older program is installed. @images are the run's. */
	void (*make_inputs)(struct shell *shell, const GPtrArray *images);

	/* Is the file that starts with these @size bytes one that the program can read? */
	bool (*is_recording)(const char *start, size_t size);

	/*
	 * Fill @list, running in @transcript whatever it must ask. Unless it is to be @thorough,
	 * it leaves out most of the options.
	 */
	void (*list_commands)(struct command_list *list, struct transcript *transcript,
			      bool thorough);
};
