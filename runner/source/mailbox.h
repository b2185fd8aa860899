/* The patches of one series, as they come by mail. docs/gate.md has the rules. */
#pragma once

#include "source/letter.h"

struct mailbox {
	GPtrArray *letters; /* every message */
	GPtrArray *patches; /* those that are tested, in their order */
	const struct letter *cover; /* may be NULL */
	unsigned int total; /* how many patches the series says that it has, or 0 */
	bool includes_b4_cover; /* if "b4 am" had a cover letter, it was read */
	GPtrArray *left_out; /* a line for each other message that has a diff, with the reason */
};

/* Read the mbox or folder @location, or "-" for stdin. It fails if the choice is ambiguous. */
struct mailbox *mailbox__read(const char *location, GError **error);
void mailbox__free(struct mailbox *mailbox);
typedef struct mailbox mailbox_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mailbox_t, mailbox__free)

/* Set *@base to the series' base-commit, or NULL if it names none. False if that is in doubt. */
bool mailbox__find_base(struct mailbox *mailbox, const char **base, GError **error);

/* The paragraph of the gate's reply that names what was not tested. @mailbox may be NULL. */
void mailbox__print_left_out(const struct mailbox *mailbox, FILE *out);
