/* One worker's part of a run, from the side of the dm that asks for it. */
#pragma once

#include "run/host.h"
#include "run/worker.h"

/* The domain of an error that is this machine's, not the host's. */
#define REMOTE_OWN_ERROR g_quark_from_static_string("dm-own")

/* Called in the thread of remote__run(). */
struct remote_events {
	void *context;
	void (*connected)(void *context);
	void (*started)(void *context, const struct step *step, unsigned int slots);
	/* It takes @record, whose log is in place. */
	void (*finished)(void *context, const struct step *step, struct record *record);
};

/* What a worker is told, for the steps of @run that are @build or come after it. */
json_t *remote__request(const struct run *run, const struct step *build, bool audit);

/* Have a worker on @host carry out @request, on @slots; 0 for as many as it has. */
bool remote__run(const struct host *host, const struct worker *own, const struct run *run,
		 json_t *request, unsigned int slots, const struct remote_events *events,
		 GError **error);
