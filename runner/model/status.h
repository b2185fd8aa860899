#pragma once

#include "util/base.h"

/* From best to worst, so that MAX() of two is their joint status. */
enum status {
	STATUS_SKIP,
	STATUS_PASS,
	STATUS_ERROR, /* the machine, engine or network is at fault */
	STATUS_FAIL, /* the source is */
};

#define STATUS_COUNT (STATUS_FAIL + 1)

/* As in JSON: "pass". */
const char *status__name(enum status status);
bool status__parse(const char *name, enum status *status);

/* As in a table: "Ok". */
const char *status__label(enum status status);
