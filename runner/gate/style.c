/* Notes on the form of a series' commits, which fail nothing. */
#include "gate/reply.h"

#include "source/git.h"

#define CHECKPATCH "checkpatch.pl"
#define CHECKPATCH_SECONDS 600
#define NOTES_SHOWN 10 /* of a commit */

static void add_note(json_t *notes, const struct commit *commit, const char *text)
{
	g_autofree char *cite = commit ? commit__cite(commit) : NULL;
	g_autofree char *line = text__one_line(text);

	json_array_append_new(notes,
			      json_pack("{ss? ss? ss}", "commit", commit ? commit->hash : NULL,
					"cite", cite, "text", line));
}

static void check_fixes(json_t *notes, const struct series *series, const struct commit *commit)
{
	g_autofree char *object =
		git__ask(series->repository, STRV("cat-file", "commit", commit->hash), NULL);
	g_autofree char *printable = text__printable(object ?: "", -1);
	g_auto(GStrv) lines = g_strsplit_set(printable, "\n", -1);

	for_each_string(line, lines) {
		g_autofree char *word =
			text__capture(line, "(?i)\\AFixes:\\s*(?:commit\\s+)?(\\S*)");
		g_autofree char *hash =
			word ? text__capture(word, "\\A([[:xdigit:]]{4,64})\\b") : NULL;
		g_autofree char *found = hash ? git__resolve(series->repository, hash, NULL) : NULL;
		g_autofree char *text =
			g_strdup_printf("\"Fixes: %s\" names no commit in this tree", word ?: "");

		if (word && !found)
			add_note(notes, commit, text);
	}
}

/* The script is the base's, since the series may have changed it. */
static bool export_checkpatch(const struct series *series, const char *dir)
{
	for_each_string(name, STRV(CHECKPATCH, "spelling.txt", "const_structs.checkpatch")) {
		g_autofree char *blob = g_strconcat(series->base->hash, ":scripts/", name, NULL);
		g_autofree char *text =
			git__ask(series->repository, STRV("cat-file", "blob", blob), NULL);

		if (!text && !strcmp(name, CHECKPATCH))
			return false;
		file__put_text(dir, name, text ?: "", NULL);
	}
	return true;
}

/* Nothing in the user's settings changes what diff-tree writes, as format.signOff would. */
static bool export_patch(const struct series *series, const struct commit *commit, const char *dir,
			 GError **error)
{
	g_autofree char *full = g_canonicalize_filename(dir, NULL);
	g_autofree char *option = g_strdup_printf("--output=%s/%u.patch", full, commit->index);
	g_autofree char *said = git__ask(series->repository,
					 STRV("diff-tree", "-M", "--stat", "--summary", "-p",
					      "--pretty=email", option, commit->hash),
					 error);

	return said;
}

/*
 * Every new file draws FILE_PATH_CHANGES, though MAINTAINERS covers all of perf, and every commit
 * is unknown in a container. What is wrong with the message is shown at no file, or at the last
 * one.
 */
static void run_checkpatch(json_t *notes, struct sandbox *sandbox, const struct commit *commit)
{
	g_autofree char *patch = g_strdup_printf("%u.patch", commit->index);
	const struct command command = {
		.argv = STRV("perl", CHECKPATCH, "--no-tree", "--terse", "--showfile",
			     "--no-summary", "--color=never",
			     "--ignore=FILE_PATH_CHANGES,UNKNOWN_COMMIT_ID", patch),
		.dir = WORK_DIR,
	};
	g_autofree char *output = NULL;
	int status = sandbox__run(sandbox, &command, CHECKPATCH_SECONDS, &output);
	g_auto(GStrv) lines = g_strsplit_set(output, "\n", -1);
	size_t before = json_array_size(notes);
	g_autofree char *failure = NULL;

	for_each_string(line, lines) {
		g_autofree char *text = g_strconcat(
			"checkpatch: ",
			text__skip(REGEX("^(?:(?:\\d+\\.patch)?:\\d*|\\S+(?=: .*Signed-off-by)): "),
				   line),
			NULL);

		if (text__has(REGEX("\\b(?:ERROR|WARNING|CHECK):"), line))
			add_note(notes, commit, text);
	}
	failure = g_strconcat("checkpatch did not finish: ", lines[0], NULL);
	if (status && json_array_size(notes) == before)
		add_note(notes, commit, failure);
}

static struct sandbox *start_checkpatch(const struct gate_run *gate_run, const char *dir,
					GError **error)
{
	struct container container = { .work = dir };

	for_each(const struct commit, commit, gate_run->series->commits) {
		if (!commit->outside && !export_patch(gate_run->series, commit, dir, error))
			return NULL;
	}
	for_each(const struct cell, cell, gate_run->plan->cells) {
		if (cell->image->id && !cell->image->problem && !image__has(cell->image, "host") &&
		    (!container.image || image__is_native(cell->image)))
			container.image = cell->image;
	}
	if (!container.image)
		return bad_machine_ptr(error, "this host has none of the images");
	return sandbox__start(gate_run->planner.worker.engine, &container, CHECKPATCH_SECONDS, NULL,
			      error);
}

json_t *style__notes(const struct gate_run *gate_run)
{
	const struct series *series = gate_run->series;
	g_autoptr(GError) error = NULL;
	g_autoptr(scratch_dir) dir = scratch_dir__new(gate_run->call->cache, &error);
	struct sandbox *sandbox = dir && export_checkpatch(series, dir) ?
					  start_checkpatch(gate_run, dir, &error) :
					  NULL;
	g_autofree char *failure =
		error ? g_strconcat("checkpatch was not run: ", error->message, NULL) : NULL;
	json_t *notes = json_array();

	if (failure)
		add_note(notes, NULL, failure);
	for_each(const struct commit, commit, series->commits) {
		if (commit->outside)
			continue;
		check_fixes(notes, series, commit);
		if (sandbox && commit->parents->len == 1)
			run_checkpatch(notes, sandbox, commit);
	}
	if (sandbox)
		sandbox__stop(sandbox, NULL);
	return notes;
}

void style__print(const json_t *notes, FILE *out)
{
	const char *last = NULL;
	unsigned int count = 0;

	for_each_json(note, notes) {
		const char *cite = json__string(note, "cite");

		fputs(note_at ? "" : "\nNotes, which fail nothing:\n", out);
		if (g_strcmp0(cite, last) != 0) {
			fprintf(out, "  %s\n", cite);
			count = 0;
		}
		last = cite;
		if (count++ <= NOTES_SHOWN)
			text__wrap(out, "    ", "%s",
				   count > NOTES_SHOWN ? "and more" : json__string(note, "text"));
	}
}
