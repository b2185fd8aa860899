/* Why a test failed or skipped, from what it printed: perf itself seldom says. */
#pragma once

#include "model/status.h"

struct clues {
	GString *output; /* its start; NULL if there was none */
	char *crash; /* how it died, or NULL */
	char *complaint, *excuse, *last;
};

void clues__feed(struct clues *clues, const char *line);
void clues__clear(struct clues *clues);

/* It belongs to @clues. */
const char *clues__reason(const struct clues *clues, enum status status);
