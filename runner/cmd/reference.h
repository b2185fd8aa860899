/* docs/commands.md, which is built into dm. It defines each command's options and its help. */
#pragma once

#include "run/options.h"

/* Put the options and operands of @argv, which has no command name, into @call. */
bool reference__parse(const char *command, char **argv, struct invocation *call, GError **error);

void reference__print_help(const char *command);

/* The line of the reference that shows how to call @command, and its first sentence about it. */
char *reference__usage(const char *command);
char *reference__summary(const char *command);
