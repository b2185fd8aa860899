/*
 * The clock for every time-out. It is monotonic, and does not advance while dm is stopped, as by
 * Ctrl-Z.
 */
#pragma once

#include "util/base.h"

/* Have the loop of @context watch for stops. Until this is called, they count like any time. */
void clock__watch(GMainContext *context);

/* In microseconds. */
gint64 clock__now(void);

static inline gint64 seconds_from_now(unsigned int seconds)
{
	return clock__now() + (gint64)seconds * G_USEC_PER_SEC;
}

/* To the nearest millisecond. */
static inline double seconds_since(gint64 start)
{
	return round((double)(clock__now() - start) / 1000) / 1000;
}
