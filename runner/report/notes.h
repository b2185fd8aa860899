/* What a reader should know of a run, though it fails nothing. */
#pragma once

#include "report/view.h"

enum note_kind {
	NOTE_CACHE_DIFFERS,
	NOTE_TWIN_SKIP,
	NOTE_TWIN_FEATURE,
	NOTE_TWIN_KERNEL,
	NOTE_REPEATED,
	NOTE_FLAKY,
	NOTE_EXPECTED,
	NOTE_UNEXPECTED_PASS,
	NOTE_TESTS_LEFT,
	NOTE_RAN_ANYWHERE,
	NOTE_RAN_NOWHERE,
	NOTE_NOT_BUILT,
	NOTE_NOT_TESTED,
	NOTE_RACE,
	NOTE_NO_REUSE,
	NOTE_UNKNOWN_OPTION,
	NOTE_FEATURE_OFF,
	NOTE_LACKS,
	NOTE_PACKAGED,
	NOTE_GUEST,
};

#define NOTE_KINDS (NOTE_GUEST + 1)

/* A section for each kind, which may be empty. Its notes are in the order of their first cells. */
GPtrArray *notes__gather(const struct verdict *verdict);
