/* What one line of a build's output is, by the formats of compilers, linkers and other tools. */
#pragma once

#include "model/record.h"

/* From the most telling to the least. Those after WEIGHT_ERROR count only for want of better. */
enum weight {
	WEIGHT_MACHINE,
	WEIGHT_ERROR,
	WEIGHT_SYMPTOM,
	WEIGHT_LAST_RESORT,
};

#define WEIGHT_COUNT (WEIGHT_LAST_RESORT + 1)

enum line_kind {
	LINE_CAUSE,
	LINE_MISSING_TOOL,
	LINE_PROBE, /* an error in what looks like a feature probe */
	LINE_FAILED_RECIPE,
	LINE_PROGRESS,
	LINE_NOISE,
	LINE_OTHER,
};

/* @line is trimmed. The first three kinds set *@weight, and *@cause to a new one. */
enum line_kind diagnostic__read(const char *line, enum weight *weight, struct cause **cause);

/* Does @line say that memory or disk space ran out? */
bool diagnostic__blames_machine(const char *line);

/* Does @line, of no known format, have the words of a complaint? */
bool diagnostic__sounds_bad(const char *line);
