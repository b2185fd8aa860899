/*
 * The inputs of an action are a list of strings, each a letter of this enum and a text. They say
 * what it looked at. Their digest says what it found, so it is a hit if that comes out the same.
 */
#pragma once

#include "cache/trace.h"

enum input {
	INPUT_FILE = EVENT_READ, /* a path that it read, or that was absent until it created it */
	INPUT_OPENED = EVENT_OPEN, /* only for finding races; it is an INPUT_FILE too */
	INPUT_FOLDER = EVENT_FOLDER,
	INPUT_LISTING = EVENT_LIST,
	INPUT_VARIABLE = EVENT_VARIABLE,
	INPUT_ABSENT = EVENT_ABSENT,
	INPUT_HEADER_NAME = EVENT_NO_HEADER,
	INPUT_SEARCHED = 's', /* a folder in which it missed a header */
};

/* They are sorted. */
GPtrArray *inputs__of(const struct action *action);

/*
 * The digest of what @action would find at those inputs if it started now or, if it has ended, of
 * what it did find. NULL if that cannot be told.
 */
char *inputs__digest(const GPtrArray *inputs, struct trace *trace, const struct action *action);

/* Add them to the trace of @action, which was a hit. */
void inputs__inherit(const GPtrArray *inputs, struct trace *trace, struct action *action);
