/* The reply is for the author of the series, who has never seen dm, and knows none of its words. */
#include "gate/reply.h"

#define REGRESSIONS_SHOWN 10 /* of a commit */
#define DIFFERENCES_SHOWN 8 /* likewise */
#define OLD_SHOWN 5

struct reply {
	const struct gate *gate;
	const json_t *patches;
	const struct commit *only; /* the patch that it answers, if each bad one has a reply */
	bool is_first; /* of those, so that it has all that the others have not */
	FILE *out;
};

static bool is_at_fault(const json_t *patches, const struct commit *commit)
{
	const json_t *patch = commit->letter ? json_array_get(patches, commit->index - 1) : NULL;

	return !g_strcmp0(json__string(patch, "status"), status__name(STATUS_FAIL));
}

/* @blamed may be NULL. */
static bool is_about(const struct reply *reply, const struct commit *blamed)
{
	if (!reply->only || blamed == reply->only)
		return true;
	return reply->is_first && !(blamed && is_at_fault(reply->patches, blamed));
}

static bool same_verdict(const struct regression *a, const struct regression *b)
{
	return a->seen == b->seen && !g_strcmp0(a->doubt, b->doubt) &&
	       a->suspects->len == b->suspects->len;
}

static char *verdict(const struct gate *gate)
{
	const struct series *series = gate->series;
	g_autofree char *count = text__count(gate->proven, "regression");
	g_autofree char *size = series__size(series);
	g_autofree char *place =
		series->mailbox ?
			g_strdup_printf(" on %.12s", series->base->hash) :
			g_strdup_printf(", %.12s..%.12s", series->base->hash, series->tip->hash);
	g_autofree char *left_out = left_out__describe(gate->left_out->json);

	if (gate->proven)
		return g_strdup_printf("FAIL: %s in %s%s", count, size, place);
	if (gate->status != STATUS_PASS)
		return g_strdup_printf("ERROR: not all could be checked in %s%s", size, place);
	if (left_out)
		return g_strdup_printf("Ok: no regression in %s, but %s", size, left_out);
	return g_strdup_printf("Ok: no regression in %s%s", size, place);
}

static void print_patches(const struct reply *reply)
{
	const struct series *series = reply->gate->series;
	size_t row = 0;

	fputc('\n', reply->out);
	for_each(const struct commit, commit, series->commits) {
		const json_t *patch =
			commit->outside ? NULL : json_array_get(reply->patches, row++);
		g_autofree char *number = NULL;
		g_autofree char *lead = NULL;
		enum status status;

		if (!patch || !is_about(reply, commit) ||
		    !status__parse(json__string(patch, "status"), &status))
			continue;
		number = commit__number(commit);
		lead = g_strdup_printf("  %-5s %s ", status__label(status), number);
		text__wrap(reply->out, lead, "%s", commit->subject);
		text__wrap(reply->out, "          ", "%s", json__string(patch, "text"));
	}
}

static void print_culprit(const struct regression *regression, FILE *out)
{
	g_autofree char *seen = commit__cite(regression->seen);

	if (!regression->doubt) {
		fprintf(out, "\nFirst bad commit: %s\n", seen);
		return;
	}
	fputc('\n', out);
	text__wrap(out, "", "No commit is blamed: %s.", regression->doubt);
	fputs(regression->suspects->len > 1 ? "It began with one of:\n" : "It was first seen at:\n",
	      out);
	for_each(const struct commit, commit, regression->suspects) {
		g_autofree char *cite = commit__cite(commit);

		fprintf(out, "  %s\n", cite);
	}
}

static void print_indented(const char *const *lines, FILE *out)
{
	fputs(*lines ? "\n" : "", out);
	for_each_string(line, lines)
		fprintf(out, "      %s\n", line);
}

/* A compiler's lines have the message already, and a test's reason is only one of its lines. */
static void print_fault(const struct regression *regression, const struct gate *gate, FILE *out)
{
	const struct result_summary *result = regression->result;
	g_autoptr(GPtrArray) quote = regression__quote(regression, gate);

	if (quote->len && result && result->kind == RESULT_CAUSE) {
		print_indented(strings__strv(quote), out);
		return;
	}
	fputc('\n', out);
	if (quote->len && result && result->kind == RESULT_TEST && !regression->loss)
		text__wrap(out, "  ", "The test \"%s\" fails. Among its output is this:",
			   result_summary__own_name(result));
	else
		text__wrap(out, "  ", "%s", regression->text);
	print_indented(strings__strv(quote), out);
}

static const char *how_to_reproduce(const struct regression *regression)
{
	const struct result_summary *result = regression->result;

	if (regression->plain_make == DEPTH_CLEAN)
		return "The build passes, but cleaning does not. Try this on an empty folder, "
		       "as here, and on a build of the base:";
	if (regression->plain_make == DEPTH_OVER_BASE)
		return "A build from scratch passes. To reproduce, build the base as follows, and "
		       "run the same make again with this commit checked out:";
	if (result && result->kind == RESULT_RACE)
		return "No rule of the makefiles orders the two, so a parallel build fails by "
		       "chance. It was built with:";
	if (result && result->kind == RESULT_CHECK)
		return "That check is not one of perf test's. It ran the commands above, on a "
		       "perf that was built with:";
	if (regression->difference && strstr(regression->difference->command, ".data"))
		return "To reproduce, run this at the top of a tree that has this commit. Ask for the "
		       "recording that it reads, or put one of your own in its place:";
	if (regression->seen->letter)
		return "To reproduce, apply the series up to this patch, and run this at the top "
		       "of the tree:";
	return "To reproduce, check out this commit, and run this at the top of the tree:";
}

static void print_reach(const struct regression *regression, const struct gate *gate, FILE *out)
{
	const struct cell *cell = regression->cell;
	g_autofree char *mended = regression->mended ? commit__cite(regression->mended) : NULL;
	g_autofree char *builds = builds__describe(gate->plan, regression->cells);
	g_autofree char *only = g_strdup_printf(" (%s)", regression->only ?: "");
	g_autofree char *reproducer = regression__reproducer(regression, gate);
	g_auto(GStrv) lines = text__split(reproducer, "\n");

	fputc('\n', out);
	text__wrap(out, "  ", "Seen with %s%s. The compiler was %s.", builds,
		   regression->only ? only : "",
		   image__tool_fact(cell->image, cell->compiler, "banner"));
	if (mended)
		text__wrap(out, "  ",
			   "It is mended by %s, but a series must build at every commit.", mended);
	if (!reproducer)
		return;
	text__wrap(out, "  ", "%s", how_to_reproduce(regression));
	print_indented(const_strv(lines), out);
}

static bool go_together(const struct regression *a, const struct regression *b)
{
	return a->result && b->result && a->result->kind == b->result->kind &&
	       (a->result->kind == RESULT_CAUSE || a->result->kind == RESULT_RACE) &&
	       a->mended == b->mended && a->plain_make == b->plain_make &&
	       g_strv_equal(strings__strv(a->cells), strings__strv(b->cells));
}

/* @first, and all that have its verdict. */
static void print_regressions(const struct gate *gate, const struct regression *first, FILE *out)
{
	const struct regression *previous = NULL;
	unsigned int count = 0;

	print_culprit(first, out);
	for_each(const struct regression, regression, gate->regressions) {
		if (!same_verdict(first, regression) || count++ >= REGRESSIONS_SHOWN)
			continue;
		if (previous && !go_together(previous, regression))
			print_reach(previous, gate, out);
		print_fault(regression, gate, out);
		previous = regression;
	}
	print_reach(previous ?: first, gate, out);
	if (count > REGRESSIONS_SHOWN)
		fprintf(out, "\n  There are %u more.\n", count - REGRESSIONS_SHOWN);
}

static void print_all_regressions(const struct reply *reply)
{
	const struct gate *gate = reply->gate;

	for_each(const struct commit, commit, gate->series->commits) {
		for_each(const struct regression, regression, gate->regressions) {
			const struct regression *const *first =
				(const struct regression *const *)gate->regressions->pdata;

			while (!same_verdict(*first, regression))
				first++;
			if (regression->seen == commit && *first == regression &&
			    is_about(reply, regression->doubt ? NULL : commit))
				print_regressions(gate, regression, reply->out);
		}
	}
}

static void print_differences(const struct reply *reply)
{
	const struct blamed_difference *previous = NULL;
	FILE *out = reply->out;
	unsigned int count = 0;

	for_each(const struct blamed_difference, blamed, reply->gate->differences) {
		g_autofree char *text = difference__describe(blamed->difference);
		g_autofree char *cite = blamed->commit ? commit__cite(blamed->commit) : NULL;
		g_autoptr(GPtrArray) lines = difference__lines(blamed->difference);

		if (!difference__may_be_intended(blamed->difference) ||
		    !is_about(reply, blamed->commit))
			continue;
		if (!previous)
			fputs("\nChanges of behaviour, which fail nothing and may be intended:\n",
			      out);
		if (!previous || previous->commit != blamed->commit) {
			fprintf(out, "\n  %s\n", cite ?: "by a commit that could not be told");
			count = 0;
		}
		previous = blamed;
		if (count++ == DIFFERENCES_SHOWN)
			fputs("    and more\n", out);
		if (count > DIFFERENCES_SHOWN)
			continue;
		text__wrap(out, "    ", "%s", text);
		for_each(const char, line, lines)
			fprintf(out, "      %s\n", line);
	}
}

static void print_list(const char *heading, const GPtrArray *items, unsigned int shown, FILE *out)
{
	if (!items->len)
		return;
	fputc('\n', out);
	text__wrap(out, "", "%s", heading);
	for (unsigned int i = 0; i < MIN(items->len, shown); i++)
		text__wrap(out, "  - ", "%s", (char *)items->pdata[i]);
	if (items->len > shown)
		fprintf(out, "  - and %u more\n", items->len - shown);
}

static void print_old_failures(const struct gate *gate, FILE *out)
{
	g_autoptr(GPtrArray) old = strings__new(NULL);

	for_each(const struct change, change, gate->comparison->changes) {
		g_autofree char *builds = builds__describe(gate->plan, change->cells);

		if (change->kind == CHANGE_OLD)
			strings__printf(old, "%s (with %s)", change->text, builds);
	}
	for_each(const struct blamed_difference, blamed, gate->differences) {
		if (blamed->difference->kind == DIFFERENCE_OLD_CRASH)
			g_ptr_array_add(old, difference__describe(blamed->difference));
	}
	print_list("The base has these failures too, so they do not count:", old, OLD_SHOWN, out);
}

static char *write_reply(struct reply reply, const char *headline)
{
	const struct gate *gate = reply.gate;
	g_autofree char *base = commit__cite(gate->series->base);
	char *text = NULL;
	size_t size;
	FILE *out = reply.out = open_memstream(&text, &size);

	text__wrap(out, "", "%s", headline);
	fputc('\n', out);
	text__wrap(out, "Series: ", "%s", gate->series->name);
	text__wrap(out, "Base:   ", "%s", base);
	mailbox__print_left_out(gate->series->mailbox, out);
	print_patches(&reply);
	if (reply.only)
		fputs("\nEach patch that is at fault gets a reply of its own.\n", out);
	print_all_regressions(&reply);
	print_differences(&reply);
	print_list("Not checked, which is no fault of any commit:", gate->errors, G_MAXUINT, out);
	print_list("These tests are flaky, and the series is not shown to make them worse:",
		   gate->flaky, G_MAXUINT, out);
	work_done__print(gate, out);
	if (is_about(&reply, NULL)) {
		left_out__print(gate->left_out->json, out);
		print_old_failures(gate, out);
		style__print(gate->notes, out);
	}
	fclose(out);
	return text;
}

/*
 * If several patches are at fault, give each its own reply. Returns the headers of the first at
 * fault, or else of the mail that the series starts with.
 */
static json_t *address_replies(const struct gate *gate, json_t *patches, const char *headline)
{
	const struct mailbox *mailbox = gate->series->mailbox;
	const struct letter *start = mailbox->cover ?: mailbox->patches->pdata[0];
	g_autoptr(GPtrArray) bad = g_ptr_array_new();

	for_each(struct commit, commit, gate->series->commits) {
		if (is_at_fault(patches, commit))
			g_ptr_array_add(bad, commit);
	}
	for (unsigned int i = 0; bad->len > 1 && i < bad->len; i++) {
		const struct commit *commit = bad->pdata[i];
		const struct reply reply = { gate, patches, .only = commit, .is_first = !i };
		g_autofree char *text = write_reply(reply, headline);

		json_object_update_new(json_array_get(patches, commit->index - 1),
				       json_pack("{ss sO}", "reply", text, "in_reply_to",
						 commit->letter->headers));
	}
	return bad->len ? ((struct commit *)bad->pdata[0])->letter->headers : start->headers;
}

static json_t *differences_to_json(const struct gate *gate)
{
	json_t *array = json_array();

	for_each(const struct blamed_difference, blamed, gate->differences) {
		const struct commit *commit = blamed->commit;
		json_t *json;

		if (!difference__may_be_intended(blamed->difference))
			continue;
		json = difference__to_json(blamed->difference);
		json_object_update_new(json, json_pack("{ss? ss?}", "commit",
						       commit ? commit->hash : NULL, "subject",
						       commit ? commit->subject : NULL));
		json_array_append_new(array, json);
	}
	return array;
}

static json_t *regression_to_json(const struct regression *regression, const struct gate *gate)
{
	const struct commit *commit = regression->doubt ? NULL : regression->seen;
	const struct symptom symptom = { .result = regression->result, .loss = regression->loss };
	g_autoptr(GPtrArray) quote = regression__quote(regression, gate);
	g_autofree char *output = strings__join(quote, "\n");
	g_autofree char *reproducer = regression__reproducer(regression, gate);

	return json_pack("{ss so ss? ss? ss? ss? ss ss?}", "text", regression->text, "cells",
			 json__from_strings(regression->cells), "commit",
			 commit ? commit->hash : NULL, "subject", commit ? commit->subject : NULL,
			 "mended_by", regression->mended ? regression->mended->hash : NULL, "key",
			 symptom__fault_key(&symptom), "output", output, "reproducer", reproducer);
}

json_t *gate__to_json(struct gate *gate)
{
	json_t *patches = patches__judge(gate), *regressions = json_array();
	g_autofree char *headline = verdict(gate);
	g_autofree char *text =
		write_reply((struct reply){ .gate = gate, .patches = patches }, headline);
	json_t *answered = gate->series->mailbox ? address_replies(gate, patches, headline) : NULL;

	for_each(const struct regression, regression, gate->regressions)
		json_array_append_new(regressions, regression_to_json(regression, gate));
	return json_pack("{ss ss ss ss si ss so so so ss sO* sO sO*}", "status",
			 status__name(gate->status), "verdict", headline, "base",
			 gate->series->base->hash, "tip", gate->series->tip->hash, "commits",
			 gate->series->length, "base_run", gate->base->id, "patches", patches,
			 "regressions", regressions, "differences", differences_to_json(gate),
			 "reply", text, "coverage", gate->left_out->json, "notes", gate->notes,
			 "in_reply_to", answered);
}
