/* A verdict on each commit of the series by itself. */
#include "gate/reply.h"

#include "gate/regression.h"
#include "source/git.h"

#define FAULTS_NAMED 3

/* What became of the lines that one commit has left in the tip. */
struct line_tally {
	unsigned int count[LINE_USES];
};

static void tally_file(const struct gate *gate, const struct changed_file *file,
		       struct line_tally *tallies)
{
	const struct series *series = gate->series;
	const enum line_use *uses = g_hash_table_lookup(gate->left_out->uses, file);
	g_autofree char *range = g_strconcat(series->base->hash, "..", series->tip->hash, NULL);
	g_autoptr(GHashTable) hashes = NULL;

	if (!uses || !json_array_size(file->tip.lines))
		return;
	hashes = git__blame(series->repository, range, file->path);
	for_each_json(line, file->tip.lines) {
		const char *hash =
			g_hash_table_lookup(hashes, GUINT_TO_POINTER(json_integer_value(line)));

		for_each(const struct commit, commit, series->commits)
			tallies[commit->index].count[uses[line_at]] +=
				!g_strcmp0(hash, commit->hash);
	}
}

/* NULL if it has no statement in the tip. */
static char *describe_lines(const struct line_tally *tally)
{
	const unsigned int *count = tally->count;
	unsigned int ran = count[USE_RUN] + count[USE_PARTLY_RUN];
	unsigned int all = ran + count[USE_NOT_RUN] + count[USE_NOT_COMPILED];
	g_autofree char *lines = text__count(all, "line");

	if (count[USE_UNKNOWN])
		return g_strdup("it is not known whether its lines ran");
	if (!all)
		return NULL;
	if (count[USE_NOT_COMPILED] == all)
		return g_strdup_printf("not exercised: nothing compiled its %s", lines);
	if (!ran)
		return g_strdup_printf("not exercised: no test was seen to run its %s", lines);
	if (ran < all)
		return g_strdup_printf("tests ran %u of its %s", ran, lines);
	return g_strdup(count[USE_PARTLY_RUN] ? "its lines ran, some only in part" :
						"its lines ran");
}

static bool is_listed(const struct left_out *left_out, const char *key, const char *path)
{
	for_each_json(item, json_object_get(left_out->json, key)) {
		if (!g_strcmp0(json_string_value(item) ?: json__string(item, "file"), path))
			return true;
	}
	return false;
}

/* Why nothing may have tried the change to @file, or NULL. */
static const char *describe_file(const struct left_out *left_out, const struct changed_file *file)
{
	g_autoptr(GPtrArray) skipped = choice__role(left_out->choice, file) == FILE_TEST_SCRIPT ?
					       left_out__skipped_for(left_out, file) :
					       NULL;

	if (skipped && skipped->len)
		return "not exercised: its test was skipped";
	if (is_listed(left_out, "not_compiled", file->path) &&
	    (!json_array_size(file->tip.lines) || !g_hash_table_lookup(left_out->uses, file)))
		return "not exercised: no build used what it changes";
	if (is_listed(left_out, "other_files", file->path))
		return "it is not known whether any test uses what it changes";
	return NULL;
}

/* The same for a commit that has no statement in the tip. */
static const char *describe_files(const struct gate *gate, const struct commit *commit)
{
	const struct changes *changes = gate->choice->changes;
	const struct commit *parent = commit->parents->pdata[0];
	g_autoptr(GPtrArray) paths =
		git__changed_files(gate->series->repository, parent->hash, commit->hash, NULL);
	bool outside = paths && paths->len;
	const char *text = NULL;

	if (!paths || !changes || commit->parents->len > 1)
		return NULL;
	for_each(const char, path, paths)
		outside &= strings__has(changes->outside, path);
	if (outside)
		return "not exercised: it changes nothing of perf's";
	for_each(const struct changed_file, file, changes->files) {
		if (!text && strings__has(paths, file->path))
			text = describe_file(gate->left_out, file);
	}
	return text;
}

/* What a commit that has @regression does, after "it". */
static char *describe_fault(const struct regression *regression)
{
	const struct result_summary *result = regression->result;

	if (regression->difference)
		return g_strdup_printf("breaks \"%s\"", regression->difference->command);
	if (regression->plain_make == DEPTH_CLEAN)
		return g_strdup("breaks \"make clean\"");
	if (regression->plain_make == DEPTH_OVER_BASE)
		return g_strdup("breaks a build over an older one");
	if (result && result->kind <= RESULT_CAUSE && regression->only)
		return g_strdup_printf("breaks the build (%s)", regression->only);
	if (!result || result->kind <= RESULT_CAUSE)
		return g_strdup("breaks the build");
	if (result->kind == RESULT_RACE)
		return g_strdup("adds a race to the build");
	if (result->kind == RESULT_FEATURE)
		return g_strconcat("loses the ", result->name, NULL);
	if (result->kind == RESULT_SANITIZER)
		return g_strdup("makes a sanitizer complain");
	if (result->kind == RESULT_TEST_STEP)
		return g_strdup("breaks perf test");
	return g_strdup_printf("%s the %s \"%s\"", regression->loss ? "loses" : "breaks",
			       result_kind__name(result->kind), result_summary__own_name(result));
}

/* Returns the worst that this shows of @commit. */
static enum status add_faults(GPtrArray *parts, const struct gate *gate,
			      const struct commit *commit)
{
	g_autoptr(GPtrArray) proven = strings__new(NULL);
	g_autoptr(GPtrArray) doubted = strings__new(NULL);

	for_each(const struct regression, regression, gate->regressions) {
		GPtrArray *list = regression->doubt ? doubted : proven;
		g_autofree char *text = describe_fault(regression);

		if (!regression->unproven && g_ptr_array_find(regression->suspects, commit, NULL) &&
		    !strings__has(list, text))
			strings__add(list, text);
	}
	for (unsigned int i = 0; i < MIN(proven->len, FAULTS_NAMED); i++)
		strings__add(parts, proven->pdata[i]);
	if (proven->len > FAULTS_NAMED)
		strings__printf(parts, "has %u more faults", proven->len - FAULTS_NAMED);
	if (doubted->len)
		strings__printf(parts, "may be what %s", (char *)doubted->pdata[0]);
	if (proven->len)
		return STATUS_FAIL;
	return doubted->len ? STATUS_SKIP : STATUS_PASS;
}

static void add_differences(GPtrArray *parts, const struct gate *gate, const struct commit *commit)
{
	const struct difference *first = NULL;
	unsigned int count = 0;

	for_each(const struct blamed_difference, blamed, gate->differences) {
		if (blamed->commit != commit || !difference__may_be_intended(blamed->difference))
			continue;
		first = first ?: blamed->difference;
		count += blamed->difference->count;
	}
	if (count == 1)
		strings__printf(parts, "changes what \"%s\" does", first->command);
	else if (count)
		strings__printf(parts, "changes what %u commands do, such as \"%s\"", count,
				first->command);
}

/* Put what its build shows before @parts, and return its status. */
static enum status add_build(GPtrArray *parts, struct gate *gate, const struct commit *commit)
{
	const struct cell_summary *built =
		gate->plain_cell ?
			gate__summary_of(gate, commit, gate->plain_cell->name, DEPTH_BUILD) :
			NULL;
	enum status status = built ? built->build : STATUS_ERROR;
	static const char *const texts[STATUS_COUNT] = {
		[STATUS_SKIP] = "was not built",
		[STATUS_PASS] = "builds",
		[STATUS_ERROR] = "was not built, for an error of the machine",
		[STATUS_FAIL] = "does not build, for a fault that came before it",
	};

	g_ptr_array_insert(parts, 0, g_strdup(texts[status]));
	return status == STATUS_FAIL ? STATUS_SKIP : status;
}

static json_t *judge_patch(struct gate *gate, const struct commit *commit,
			   const struct line_tally *tally)
{
	g_autoptr(GPtrArray) parts = strings__new(NULL);
	enum status status = add_faults(parts, gate, commit);
	g_autofree char *cite = commit__cite(commit);
	g_autofree char *lines = describe_lines(tally);
	g_autofree char *text = NULL;
	unsigned int before;

	if (status == STATUS_PASS)
		status = add_build(parts, gate, commit);
	before = parts->len;
	add_differences(parts, gate, commit);
	/* Only tests are counted, so a commit that changes a command has been exercised anyway. */
	if (status == STATUS_PASS && parts->len == before)
		strings__add(parts, lines ?: describe_files(gate, commit));
	text = strings__join(parts, "; ");
	return json_pack("{ss ss ss ss ss}", "commit", commit->hash, "subject", commit->subject,
			 "cite", cite, "status", status__name(status), "text", text);
}

json_t *patches__judge(struct gate *gate)
{
	const struct changes *changes = gate->choice->changes;
	g_autofree struct line_tally *tallies =
		g_new0(struct line_tally, gate->series->commits->len);
	json_t *patches = json_array();

	for (unsigned int i = 0; changes && i < changes->files->len; i++)
		tally_file(gate, changes->files->pdata[i], tallies);
	for_each(const struct commit, commit, gate->series->commits) {
		if (!commit->outside)
			json_array_append_new(patches,
					      judge_patch(gate, commit, &tallies[commit->index]));
	}
	return patches;
}
