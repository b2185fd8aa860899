/* The patches of one series, as they come by mail. */
#pragma once

#include "util/json.h"

#define MAIL_MEGABYTES_MAX 100

struct letter {
	char *path; /* of a file that has this message alone */
	char *subject;
	char *title; /* the subject without its tags */
	bool tagged; /* as a patch */
	unsigned int version;
	unsigned int number, total; /* both 0 if it is not numbered */
	char *text; /* of its bodies and attachments */
	json_t *headers; /* those that a reply needs: subject, message_id, references, from, cc */
};

struct mailbox {
	GPtrArray *letters; /* all but the replies */
	GPtrArray *patches; /* those of the series' newest version, in their order */
	const struct letter *cover; /* may be NULL */
	char *base; /* what "base-commit:" names, or NULL */
};

/* Read the mbox or folder @location, or "-" for stdin, into files in the folder @scratch. */
struct mailbox *mailbox__read(const char *location, const char *scratch, GError **error);
void mailbox__free(struct mailbox *mailbox);
typedef struct mailbox mailbox_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mailbox_t, mailbox__free)
