/* One message of a mailbox: what its subject claims, and the patch that git finds in it. */
#pragma once

#include "util/util.h"

struct letter {
	char *subject;
	char *tags; /* the "[PATCH v2 1/3]" of the subject */
	char *title; /* what follows them */
	unsigned int version;
	bool numbered;
	unsigned int number, total;
	bool is_reply;
	bool from_b4; /* "b4 am" wrote it */
	char *id; /* its Message-ID, or else the commit that git format-patch names; may be NULL */
	json_t *headers; /* those that a reply needs: subject, message_id, references, from, cc */

	char *base; /* what its "base-commit:" names, or NULL */
	bool has_prerequisites; /* other patches, between that base and the series */
	bool has_diff; /* in any of its parts, even if git cannot apply it */
	unsigned int files_seen, files_taken; /* its "diff --git" lines; those that git took */
	bool has_diffstat, has_shortlog;

	/* The commit that it makes. */
	char *author; /* "Name <address>" */
	gint64 date;
	char *log;
	GBytes *patch;
	char *diff; /* the patch without the text around it, for comparing */
};

/* @text is one message, with or without an mbox's "From " line. Without a subject it is no mail. */
struct letter *letter__parse(const char *text, GError **error);
void letter__free(void *letter);

/* Is there a diff in @text, other than a quoted one? */
bool contains_diff(const char *text);

/* Has its subject the tag @word, such as "RFC"? */
bool letter__has_tag(const struct letter *letter, const char *word);

/* The Message-ID of the message that it answers, or NULL. */
const char *letter__parent(const struct letter *letter);

/* Is @letter a direct answer to @other? */
bool letter__answers(const struct letter *letter, const struct letter *other);
