/* Another place to run steps, which is no more than the command that starts "dm worker" there. */
#pragma once

#include "run/wire.h"

struct host {
	char *name;
	GPtrArray *command;
	unsigned int slots; /* 0 until it is known */
	bool queues; /* it is Slurm: a worker may be long in coming, and is on any node */
	char *job; /* then, the name of all its jobs */
	char *machine; /* as uname has it, if that is not this one's; else NULL */
	char *problem; /* why it is lost, or NULL */
};

/* [USER@]NAME[:SLOTS], for ssh; or local[:SLOTS]. */
struct host *host__parse(const char *text, GError **error);
struct host *host__slurm(const char *options, GError **error);
void host__free(void *host);

/* After an interrupt. */
void host__cancel(const struct host *host);

/* One worker, for as long as it is talked to. */
struct connection {
	GSubprocess *process;
	FILE *stderr_file;
	struct wire wire;
	json_t *hello;
};

/* Start a worker, and wait for its hello. One of another version is bad input. */
bool connection__open(struct connection *connection, const struct host *host, GError **error);

/* The next message that is more than a sign of life. The worker's own error becomes @error. */
json_t *connection__receive(struct connection *connection, GError **error);

/* Set @error to why nothing more can be sent or received. */
bool connection__lost(struct connection *connection, GError **error);

/* A worker whose input ends stops its containers. */
void connection__close(struct connection *connection);
typedef struct connection connection_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(connection_t, connection__close)

/*
 * Learn the slots and architecture of each of @hosts, or its problem. One whose dm is of another
 * version is an error. Unless @images is NULL, a host of another architecture adds its own
 * counterparts of them, as NAME-MACHINE.
 */
bool hosts__query(const GPtrArray *hosts, GPtrArray *images, GError **error);
