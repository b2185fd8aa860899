/* What the tracer, its preloaded library and dm say to each other. Paths are a container's. */
#pragma once

#include <stdint.h>

#define TRACER_SOURCE "/src"
#define TRACER_OUTPUT "/tmp/build/perf"

/* The tracer's own folder, whose use is not traced. */
#define TRACER_DIR "/tmp/work/dm"
#define TRACER_PROGRAM TRACER_DIR "/tracer"
#define TRACER_LIBRARY TRACER_DIR "/preload.so"

/*
 * An action is a process with all that it starts. It is either a command, which is what make
 * starts, or a tool within a command: one of the image's programs that actions.c lists. Actions are
 * numbered from 1.
 *
 * Each event in this file is its letter, its action's number, a space, its text and a NUL.
 */
#define EVENTS_FILE "events"

enum event {
	/* Its process id, and the numbers of its command and its make, each of which may be 0. */
	EVENT_BEGIN = 'B',
	EVENT_MAKE = 'M', /* it has started make */
	EVENT_TARGET = 't', /* whose rule it is a command of */
	EVENT_SPAWN = 'c', /* how it was started, as the words of enum spawn_word */
	EVENT_PRINTED = 'p', /* it has written this to the log */
	/* These have a real path. */
	EVENT_READ = 'r', /* of a file or a link, or only of its size or mode */
	EVENT_OPEN = 'o', /* that read was of the contents of a file in the output */
	EVENT_LIST = 'l',
	EVENT_FOLDER = 'd', /* it has seen that this is one */
	EVENT_CLIMB = '^', /* a path of a tool's has left this folder by ".." */
	EVENT_ABSENT = 'n',
	/*
	 * A compiler looks for hundreds of headers in dozens of folders, and tells only of the
	 * first miss of each name and in each folder. So any pair of those counts, and any folder
	 * of the source.
	 */
	EVENT_NO_HEADER = 'h',
	/* A tool has opened a file of the image in this folder under /usr, as the tool spelt it. */
	EVENT_IMAGE_FOLDER = 'i',
	EVENT_CREATE = 'a',
	EVENT_CHANGE = 'w',
	EVENT_REMOVE = 'u',
	/* Of a tool. It depends on its whole environment unless each of its programs is watched. */
	EVENT_PROGRAM = 'x',
	EVENT_WATCHED = 'W', /* that program reports each variable that it reads */
	EVENT_VARIABLE = 'v', /* its name, or EVERY_VARIABLE */
	/* Something whose effect the trace cannot show. The text says what was done. */
	EVENT_UNCACHEABLE = 'X', /* a copy of the action's files would not have the same effect */
	EVENT_UNKNOWN = '?', /* the action may have read or written anything */
	EVENT_VOID = '!', /* nothing that follows can be relied on, in any action */
	EVENT_NOT_LOADED = 'N', /* a program could not load the library, and may have gone wrong */
	/* A compiler sends some events in batches. Unless these two pair up, some are lost. */
	EVENT_BATCHING = '(',
	EVENT_BATCHED = ')',
	/* The tracer keeps these two to itself. */
	EVENT_LOADED = 'L',
	EVENT_BATCH = '*', /* each of its words is an event's letter and text */
	EVENT_END = 'E', /* no event has been lost; the text has the CPU time that was used */
};

#define EVERY_VARIABLE "*"

/* A text that has several words has this before each but the first. */
#define SEPARATOR "\1"

/* After these come the arguments, and then the environment. */
enum spawn_word {
	SPAWN_FOLDER,
	SPAWN_UMASK,
	SPAWN_STDOUT, /* TO_LOG, TO_NOWHERE, or the path of an empty file */
	SPAWN_STDERR,
	SPAWN_PROGRAM,
	SPAWN_ARGC,
	SPAWN_ARGV,
};

#define TO_LOG "log"
#define TO_NOWHERE "null"

/* An action waits at some points, while the tracer asks dm through these two FIFOs. */
#define QUESTIONS_FILE "questions"
#define ANSWERS_FILE "answers"

enum question_kind {
	QUESTION_START = 1,
	QUESTION_DONE, /* with a task */
	QUESTION_EXIT,
};

enum answer_kind {
	ANSWER_RUN = 1,
	ANSWER_HIT, /* its files are in place, and any PRINTED_FILE is for it to print */
	/* These are tasks, whose words are in TASK_FILE. */
	ANSWER_COPY, /* each of those paths to a RESULT_FILE */
	ANSWER_SPAWN, /* a program and its arguments, which must pass in silence */
};

/* In TRACER_DIR, by an action's number. */
#define TASK_FILE "%u.task"
#define RESULT_FILE "%u.%u" /* and the index of a word */
#define PRINTED_FILE "%u.log"
#define RULES_FILE "%u.rules" /* those of each make that it was, as "make -p" prints them */

/* These have the same layout in an image of 32 bits. */
struct question {
	uint64_t id, kind, action;
	uint64_t status; /* with which it exits */
	uint64_t cpu_milliseconds; /* so far */
};

struct answer {
	uint64_t id, kind;
	uint64_t question_kind;
};
