/*
 * SIGINT, SIGTERM and SIGHUP never kill dm. They cancel one GCancellable, which all waiting code
 * watches, so that containers are stopped and scratch folders removed on the way out.
 */
#pragma once

#include "util/base.h"

/* Until this is called, the signals do what they always do. */
void interrupt__catch(void);

GCancellable *interrupt__cancellable(void);

/* The signal that came, or 0. */
int interrupt__signal(void);

/* True, with @error set, once a signal has come or dm itself has cancelled its work. */
bool interrupted(GError **error);
