/* Which messages are the series, and in what order. Each diff is tested, named or refused. */
#include "source/mailbox.h"

#include "source/mail_files.h"
#include "source/series.h"

#define CHOOSE "; give dm only the messages that you mean, as \"b4 am\" chooses them"

void mailbox__free(struct mailbox *mailbox)
{
	if (!mailbox)
		return;
	g_ptr_array_unref(mailbox->left_out);
	g_ptr_array_unref(mailbox->patches);
	g_ptr_array_unref(mailbox->letters);
	g_free(mailbox);
}

static void leave_out(struct mailbox *mailbox, const struct letter *letter, const char *reason)
{
	if (letter->has_diff)
		strings__printf(mailbox->left_out, "\"%s\": %s", letter->subject, reason);
}

static bool not_one_series(const struct letter *a, const struct letter *b, GError **error)
{
	return bad_input(error, "\"%s\" and \"%s\" are not of one series" CHOOSE, a->subject,
			 b->subject);
}

static bool two_forms(const struct letter *a, const struct letter *b, GError **error)
{
	return bad_input(
		error,
		"\"%s\" and \"%s\" may be two forms of one patch, and no version says which counts" CHOOSE,
		a->subject, b->subject);
}

static bool is_cover(const struct letter *letter)
{
	if (letter->numbered)
		return !letter->number;
	return letter->has_shortlog && letter->has_diffstat && !letter->has_diff;
}

/* Is it a patch or a cover letter? One tagged as a patch, with no diff, is an empty commit. */
static bool is_posting(const struct letter *letter)
{
	if (letter->is_reply)
		return false;
	if (letter->has_diff)
		return true;
	return (letter->numbered || letter__has_tag(letter, "PATCH")) &&
	       g_ascii_strncasecmp(letter->title, "Re:", 3) != 0 &&
	       (g_ascii_strncasecmp(letter->tags, "fw", 2) != 0 || is_cover(letter));
}

static bool same_title(const struct letter *a, const struct letter *b)
{
	return !strcmp(a->title, b->title);
}

static bool same_diff(const struct letter *a, const struct letter *b)
{
	return !strcmp(a->diff, b->diff);
}

static bool same_sender(const struct letter *a, const struct letter *b)
{
	return json_equal(json_object_get(a->headers, "from"), json_object_get(b->headers, "from"));
}

/* Were they sent together, as far as their subjects tell? */
static bool same_posting(const struct letter *a, const struct letter *b)
{
	return a->version == b->version && a->total == b->total;
}

static const char *thread_of(const struct letter *letter)
{
	const json_t *references = json_object_get(letter->headers, "references");

	return json_string_value(json_array_get(references, 0)) ?: letter->id;
}

static bool same_thread(const struct letter *a, const struct letter *b)
{
	return letter__answers(a, b) || (thread_of(a) && !g_strcmp0(thread_of(a), thread_of(b)));
}

/* Is the message that @letter answers missing? */
static bool lacks_parent(const struct mailbox *mailbox, const struct letter *letter)
{
	for_each(const struct letter, other, mailbox->letters) {
		if (letter__answers(letter, other))
			return false;
	}
	return letter__parent(letter);
}

/* Without the second copies of messages, such as one from a list and one that came directly. */
static GPtrArray *find_postings(struct mailbox *mailbox)
{
	GPtrArray *postings = g_ptr_array_new();

	for_each(struct letter, letter, mailbox->letters) {
		bool is_copy = false;

		if (!is_posting(letter))
			continue;
		for_each(const struct letter, other, postings)
			is_copy |= letter->id && !g_strcmp0(letter->id, other->id) &&
				   same_posting(letter, other) && letter->number == other->number &&
				   same_title(letter, other) && same_diff(letter, other);
		if (is_copy)
			leave_out(mailbox, letter, "it is a second copy");
		else
			g_ptr_array_add(postings, letter);
	}
	return postings;
}

static unsigned int count_version(const GPtrArray *postings, unsigned int version)
{
	unsigned int count = 0;

	for_each(const struct letter, letter, postings)
		count += letter->version == version;
	return count;
}

/*
 * Is @letter a new version of the numbered patch @old alone? If it is not an answer to that patch,
 * it could also be all that has arrived of a new series. That is ruled out only if it is alone, is
 * not the first, and follows no missing message.
 */
static bool replaces(const struct mailbox *mailbox, const GPtrArray *postings,
		     const struct letter *letter, const struct letter *old)
{
	if (letter->version <= old->version || is_cover(letter) || is_cover(old))
		return false;
	if (!letter->numbered)
		return same_title(letter, old);
	if (letter->number != old->number || (old->numbered && letter->total != old->total))
		return false;
	return letter__answers(letter, old) ||
	       (same_title(letter, old) && count_version(postings, letter->version) == 1 &&
		(letter->number > 1 || letter__parent(letter)) && !lacks_parent(mailbox, letter));
}

/* Is @letter one of a few patches that were sent again, to go into an earlier series? */
static bool is_replacement(const struct mailbox *mailbox, const GPtrArray *postings,
			   const struct letter *letter)
{
	unsigned int sent = 0;
	bool found = false;

	for_each(const struct letter, other, postings) {
		sent += same_posting(letter, other);
		found |= replaces(mailbox, postings, letter, other);
	}
	return found && sent < letter->total;
}

/* A message of the newest numbered series, not counting replacements; NULL if there is none. */
static const struct letter *find_newest(const struct mailbox *mailbox, const GPtrArray *postings)
{
	const struct letter *newest = NULL;
	unsigned int numbered = 0;

	for_each(const struct letter, letter, postings) {
		numbered += letter->numbered;
		if (letter->numbered && (!newest || letter->version > newest->version) &&
		    !is_replacement(mailbox, postings, letter))
			newest = letter;
	}
	/* "b4 am -Q" takes the numbers off the patches, but not off their cover letter. */
	if (newest && numbered == 1 && is_cover(newest) && postings->len == newest->total + 1)
		return NULL;
	return newest;
}

/* The numbering of versions often starts again when an RFC becomes a patch. */
static bool may_be_later(const struct letter *old, const struct letter *letter)
{
	return letter__has_tag(letter, "RFC") && !letter__has_tag(old, "RFC");
}

/* Does a title or a thread show that @old is of an earlier version of the series of @newest? */
static bool is_earlier_version(const GPtrArray *postings, const struct letter *old,
			       const struct letter *newest)
{
	if (old->version >= newest->version || may_be_later(old, newest))
		return false;
	for_each(const struct letter, a, postings) {
		if (a != old && !(old->numbered && same_posting(a, old)))
			continue;
		for_each(const struct letter, b, postings) {
			if (same_posting(b, newest) && (same_title(a, b) || same_thread(b, a)))
				return true;
		}
	}
	return false;
}

static bool add_numbered(struct mailbox *mailbox, struct letter *letter, GError **error)
{
	const struct letter *cover = mailbox->cover;

	if (is_cover(letter)) {
		if (cover &&
		    (!same_title(cover, letter) || g_strcmp0(cover->base, letter->base) != 0))
			return not_one_series(cover, letter, error);
		mailbox->cover = letter;
		leave_out(mailbox, letter, "it is the cover letter");
		return true;
	}
	for_each(const struct letter, other, mailbox->patches) {
		if (other->number != letter->number)
			continue;
		if (!same_diff(other, letter))
			return same_title(other, letter) ? two_forms(other, letter, error) :
							   not_one_series(other, letter, error);
		leave_out(mailbox, letter, "it is a second copy");
		return true;
	}
	g_ptr_array_add(mailbox->patches, letter);
	return true;
}

static bool put_in_place(struct mailbox *mailbox, const GPtrArray *postings, struct letter *letter,
			 const struct letter *newest, GError **error)
{
	struct letter **place = NULL;

	for_each(struct letter, old, mailbox->patches) {
		if (same_posting(old, letter) && same_title(old, letter)) {
			if (!same_diff(old, letter))
				return two_forms(old, letter, error);
			leave_out(mailbox, letter, "it is a second copy");
			return true;
		}
		if (!replaces(mailbox, postings, letter, old))
			continue;
		if (place || may_be_later(old, letter))
			return two_forms(old, letter, error);
		place = old_at;
	}
	if (!place)
		return not_one_series(newest, letter, error);
	leave_out(mailbox, *place, "a later version of this patch was tested in its place");
	letter->number = (*place)->number;
	letter->total = (*place)->total;
	*place = letter;
	return true;
}

static int compare_numbers(const void *a, const void *b)
{
	return (int)(*(struct letter *const *)a)->number -
	       (int)(*(struct letter *const *)b)->number;
}

static int compare_versions(const void *a, const void *b)
{
	return (int)(*(struct letter *const *)a)->version -
	       (int)(*(struct letter *const *)b)->version;
}

/*
 * The first patches of a series can be tested without the rest. But mail that has the cover letter
 * was meant to be whole, unless b4 picked from it.
 */
static bool check_gaps(struct mailbox *mailbox, unsigned int version, GError **error)
{
	const GPtrArray *patches = mailbox->patches;
	const struct letter *last = patches->len ? patches->pdata[patches->len - 1] : NULL;
	g_autoptr(GPtrArray) missing = strings__new(NULL);
	g_autofree char *list = NULL;
	unsigned int end = mailbox->total;

	if (last && (last->number > end || !mailbox->cover || last->from_b4))
		end = last->number;
	for (unsigned int number = 1, at = 0; number <= MIN(end, COMMITS_MAX + 1); number++) {
		if (at < patches->len &&
		    ((const struct letter *)patches->pdata[at])->number == number)
			at++;
		else
			strings__printf(missing, "%u/%u", number, mailbox->total);
	}
	list = strings__join(missing, ", ");
	if (missing->len)
		return bad_input(error,
				 "version %u of the series is missing patch %s (an empty commit is "
				 "in an mbox only with git format-patch --always)",
				 version, list);
	if (end + 1 == mailbox->total)
		strings__printf(mailbox->left_out, "patch %u/%u: it is not in the mail", end + 1,
				end + 1);
	else if (end < mailbox->total)
		strings__printf(mailbox->left_out,
				"patches %u/%u to %u/%u: they are not in the mail", end + 1,
				mailbox->total, mailbox->total, mailbox->total);
	return true;
}

static bool choose_numbered(struct mailbox *mailbox, GPtrArray *postings,
			    const struct letter *newest, GError **error)
{
	mailbox->total = newest->total;
	g_ptr_array_sort(postings, compare_versions); /* which is stable */
	for_each(struct letter, letter, postings) {
		if (same_posting(letter, newest)) {
			if (!add_numbered(mailbox, letter, error))
				return false;
		} else if (is_earlier_version(postings, letter, newest)) {
			leave_out(mailbox, letter, "a later version of the series was tested");
		} else if (!put_in_place(mailbox, postings, letter, newest, error)) {
			return false;
		}
	}
	g_ptr_array_sort(mailbox->patches, compare_numbers);
	return check_gaps(mailbox, newest->version, error);
}

/* The hash of the first file that @letter changes, from before the change; or NULL. */
static char *first_preimage(const struct letter *letter)
{
	return text__capture(letter->diff, "^index ([0-9a-f]+)\\.\\.");
}

/* Does a patch after the one at @index put that patch's first file back as it was? */
static bool is_reverted(const GPtrArray *patches, unsigned int index)
{
	const struct letter *patch = patches->pdata[index];
	g_autofree char *before = first_preimage(patch);
	g_autofree char *restored = g_strconcat("..", before, NULL);
	g_autofree char *revert = g_strdup_printf("Revert \"%s\"", patch->title);

	while (++index < patches->len) {
		const struct letter *later = patches->pdata[index];

		if ((before && strstr(later->diff, restored)) || !strcmp(later->title, revert))
			return true;
	}
	return false;
}

/* Two commits of a branch may have one title, but not one starting point. */
static bool is_next_commit(const struct letter *old, const struct letter *letter)
{
	g_autofree char *before = first_preimage(old);
	g_autofree char *same_start = g_strconcat("\nindex ", before, "..", NULL);

	if (strcmp(old->tags, letter->tags) != 0 || (old->id && !g_strcmp0(old->id, letter->id)))
		return false;
	return !old->has_diff || !letter->has_diff || (before && !strstr(letter->diff, same_start));
}

/* Is @letter the patch @old again, in any version? A thread links the patches of a series too. */
static bool is_same_patch(const struct letter *old, const struct letter *letter)
{
	return same_title(old, letter) || (old->has_diff && same_diff(old, letter)) ||
	       (letter__answers(letter, old) &&
		(letter->version > old->version ||
		 letter__has_tag(letter, "RESEND") != letter__has_tag(old, "RESEND")));
}

static bool take_later_version(struct mailbox *mailbox, const GPtrArray *postings,
			       unsigned int index, struct letter *letter, GError **error)
{
	struct letter *other = mailbox->patches->pdata[index];
	const struct letter *old = other->version < letter->version ? other : letter;

	if (may_be_later(old, old == other ? letter : other))
		return two_forms(other, letter, error);
	leave_out(mailbox, old, "a later version of this patch was tested in its place");
	if (old == letter)
		return true;
	/* Several patches that are sent again have an order of their own. */
	g_ptr_array_remove_index(mailbox->patches, index);
	g_ptr_array_insert(mailbox->patches,
			   count_version(postings, letter->version) > 1 ? -1 : (int)index, letter);
	return true;
}

static bool add_unnumbered(struct mailbox *mailbox, const GPtrArray *postings,
			   struct letter *letter, GError **error)
{
	GPtrArray *patches = mailbox->patches;

	for (unsigned int i = patches->len; i--;) {
		const struct letter *other = patches->pdata[i];

		if (!is_same_patch(other, letter) && !is_same_patch(letter, other))
			continue;
		if (other->version != letter->version)
			return take_later_version(mailbox, postings, i, letter, error);
		if ((!strcmp(other->tags, letter->tags) && is_reverted(patches, i)) ||
		    is_next_commit(other, letter))
			break;
		if (!same_diff(other, letter))
			return two_forms(other, letter, error);
		leave_out(mailbox, letter, "it is a second copy");
		return true;
	}
	g_ptr_array_add(patches, letter);
	return true;
}

/* If several patches are sent again without numbers, one that is not may have been dropped. */
static bool check_none_dropped(const GPtrArray *patches, const GPtrArray *postings,
			       const struct letter *patch, GError **error)
{
	for_each(const struct letter, old, postings) {
		if (old->version >= patch->version || !is_same_patch(old, patch) ||
		    count_version(postings, patch->version) == 1)
			continue;
		for_each(const struct letter, kept, patches) {
			if (kept->version == old->version)
				return bad_input(
					error,
					"version %u may have dropped \"%s\", or may still need it" CHOOSE,
					patch->version, kept->subject);
		}
	}
	return true;
}

static bool choose_unnumbered(struct mailbox *mailbox, const GPtrArray *postings, GError **error)
{
	for_each(struct letter, letter, postings) {
		if (!is_cover(letter) && !add_unnumbered(mailbox, postings, letter, error))
			return false;
		if (is_cover(letter))
			leave_out(mailbox, letter, "it is the cover letter");
		if (is_cover(letter) &&
		    (!mailbox->cover || letter->version >= mailbox->cover->version))
			mailbox->cover = letter;
	}
	for_each(const struct letter, patch, mailbox->patches) {
		if (!check_none_dropped(mailbox->patches, postings, patch, error))
			return false;
	}
	return true;
}

/*
 * A reviewer's diff is a suggestion. The author's may be meant to replace or mend the patch, and so
 * may one whose subject is that of no patch here, such as a "Re: [PATCH v2]".
 */
static bool judge_reply(struct mailbox *mailbox, const GPtrArray *postings,
			const struct letter *reply, GError **error)
{
	const struct letter *original = NULL;

	for_each(const struct letter, letter, postings) {
		if (letter->version == reply->version && same_title(letter, reply))
			original = letter;
	}
	if (!original)
		return bad_input(error,
				 "\"%s\" is a reply with a diff, and may be a new version" CHOOSE,
				 reply->subject);
	if (!same_sender(original, reply)) {
		leave_out(mailbox, reply, "it is a reply, and not from the patch's sender");
		return true;
	}
	for_each(const struct letter, patch, mailbox->patches) {
		if (patch->version == reply->version &&
		    (same_title(patch, reply) || is_cover(original)))
			return bad_input(
				error,
				"\"%s\" is a reply with a diff from the patch's sender, and may "
				"replace or mend it" CHOOSE,
				reply->subject);
	}
	leave_out(mailbox, reply, "it is a reply to an earlier version");
	return true;
}

static bool choose_patches(struct mailbox *mailbox, GError **error)
{
	g_autoptr(GPtrArray) postings = find_postings(mailbox);
	g_autoptr(GPtrArray) replies = g_ptr_array_new();
	const struct letter *newest = find_newest(mailbox, postings);

	for_each(struct letter, letter, mailbox->letters) {
		if (letter->is_reply && letter->has_diff)
			g_ptr_array_add(replies, letter);
	}
	/* A reply that is given alone is the patch that was meant. */
	if (!postings->len && replies->len == 1) {
		struct letter *reply = replies->pdata[0];

		reply->total = 0;
		g_ptr_array_add(mailbox->patches, reply);
		return true;
	}
	if (newest ? !choose_numbered(mailbox, postings, newest, error) :
		     !choose_unnumbered(mailbox, postings, error))
		return false;
	for_each(const struct letter, reply, replies) {
		if (!judge_reply(mailbox, postings, reply, error))
			return false;
	}
	return true;
}

static bool check_patches(struct mailbox *mailbox, GError **error)
{
	if (mailbox->patches->len > COMMITS_MAX)
		return bad_input(error, "it has more than %d patches", COMMITS_MAX);
	for_each(const struct letter, patch, mailbox->patches) {
		if (patch->files_taken < patch->files_seen)
			return bad_input(
				error,
				"\"%s\" has a diff that git does not find, as in a compressed attachment",
				patch->subject);
		if (!patch->has_diff && patch->has_diffstat)
			return bad_input(error,
					 "\"%s\" has a diffstat and no diff; was it cut short?",
					 patch->subject);
		if (!patch->has_diff)
			strings__printf(mailbox->left_out,
					"\"%s\": it has no diff, and counts as an empty commit",
					patch->subject);
	}
	for_each(const struct letter, patch, mailbox->patches) {
		if (patch->has_diff)
			return true;
	}
	return bad_input(error, "it has no patch");
}

struct mailbox *mailbox__read(const char *location, GError **error)
{
	g_autoptr(mailbox_t) mailbox = g_new0(struct mailbox, 1);

	mailbox->letters = g_ptr_array_new_with_free_func(letter__free);
	mailbox->patches = g_ptr_array_new();
	mailbox->left_out = strings__new(NULL);
	mailbox->includes_b4_cover = mail_files__include_cover(location);
	if (!mail_files__read(location, mailbox->letters, mailbox->left_out, error) ||
	    !choose_patches(mailbox, error) || !check_patches(mailbox, error))
		return NULL;
	return g_steal_pointer(&mailbox);
}

/* "b4 am -o -" drops the cover letter, and the headers that would show that there is one. */
static bool may_lack_cover(const struct mailbox *mailbox)
{
	const struct letter *first = mailbox->patches->pdata[0];

	if (mailbox->cover || !mailbox->total)
		return false;
	return first->from_b4 ? !mailbox->includes_b4_cover : lacks_parent(mailbox, first);
}

bool mailbox__find_base(struct mailbox *mailbox, const char **base, GError **error)
{
	const struct letter *first = mailbox->patches->pdata[0];
	const struct letter *named = mailbox->cover && mailbox->cover->base ? mailbox->cover : NULL;

	for_each(const struct letter, patch, mailbox->patches) {
		if (!named && patch->base)
			named = patch;
		if (patch->base &&
		    g_ascii_strncasecmp(patch->base, named->base,
					MIN(strlen(patch->base), strlen(named->base))) != 0)
			return bad_input(
				error, "\"%s\" and \"%s\" have different base-commits; give --base",
				named->subject, patch->subject);
	}
	if (named && named->has_prerequisites && (named == mailbox->cover || named == first))
		return bad_input(
			error,
			"\"%s\" needs other patches on top of its base-commit; apply those, and give --base",
			named->subject);
	*base = named ? named->base : NULL;
	if (named || !may_lack_cover(mailbox))
		return true;
	/* Patches that the user has picked from a series are for the user's own HEAD. */
	if (mailbox->patches->len >= mailbox->total)
		return bad_input(
			error,
			"its base is unknown, since it lacks the cover letter that may name it; "
			"give --base, or use \"b4 am -o DIR\" and \"dm check DIR\"");
	strings__add(mailbox->left_out,
		     "any cover letter: it is not in the mail, so the base is HEAD");
	return true;
}

void mailbox__print_left_out(const struct mailbox *mailbox, FILE *out)
{
	if (!mailbox || !mailbox->left_out->len)
		return;
	fputs("\nLeft out of the test:\n", out);
	for_each_string(line, strings__strv(mailbox->left_out))
		text__wrap(out, "    ", "%s", line);
}
