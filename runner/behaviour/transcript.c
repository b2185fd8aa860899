#include "behaviour/transcript.h"

#include "cache/cache.h"
#include "cache/folder.h"

/* A command that takes longer than the first may never end, so it is not compared. */
#define QUICK_SECONDS 5
#define HANG_SECONDS 20

/* Many commands sleep for longer than they work. */
#define JOBS_PER_SLOT 2

static void outcome__free(void *data)
{
	struct outcome *outcome = data;

	for (enum stream stream = 0; stream < STREAMS; stream++)
		g_ref_string_release(outcome->text[stream]);
	json_decref(outcome->reports);
	g_free(outcome);
}

struct transcript *transcript__new(struct shell *shell, const char *binary,
				   const struct transcript *older)
{
	struct transcript *transcript = g_new(struct transcript, 1);

	*transcript = (struct transcript){
		.shell = shell,
		.binary = g_strdup(binary),
		.older = older,
		.outcomes = string_table__new((GDestroyNotify)g_ptr_array_unref),
	};
	return transcript;
}

void transcript__free(void *data)
{
	struct transcript *transcript = data;

	if (!transcript)
		return;
	g_hash_table_unref(transcript->outcomes);
	g_free(transcript->binary);
	g_free(transcript->version);
	g_free(transcript);
}

/* A program may print its own path, so each gets the same one. */
void transcript__install(const struct transcript *transcript)
{
	struct shell *shell = transcript->shell;
	g_autofree char *name = g_strconcat(CACHE_BLOBS "/", transcript->binary, NULL);
	g_autoptr(GBytes) program = NULL;
	g_autoptr(folder_t) output = NULL;

	if (shell->error || shell->installed == transcript)
		return;
	program = disk_cache__get(shell->disk, name);
	output = folder__open(shell->output);
	folder__remove(output, shell->program);
	if (!program || !folder__write(output, shell->program, "100755 ", program))
		bad_machine(&shell->error, "a build of %s could not be had from this host's cache",
			    shell->program);
	shell->installed = transcript;
	g_clear_pointer(&shell->sanitizer, sanitizer__free);
	if (cell__is_sanitized(shell->cell))
		shell->sanitizer = sanitizer__new(shell->output, shell->program);
}

const GPtrArray *transcript__outcomes(const struct transcript *transcript, const char *command)
{
	static const GPtrArray none;

	return g_hash_table_lookup(transcript->outcomes, command) ?: &none;
}

const struct outcome *transcript__find(const struct transcript *transcript, const char *command)
{
	const GPtrArray *outcomes = transcript__outcomes(transcript, command);

	return outcomes->len ? outcomes->pdata[0] : NULL;
}

bool transcript__is_late(const struct transcript *transcript, const char *command)
{
	for_each(const struct outcome, outcome, transcript__outcomes(transcript, command)) {
		if (outcome->status == STATUS_LATE)
			return true;
	}
	return false;
}

static void add_outcome(struct transcript *transcript, const char *command, const char *numbers,
			const char *const *texts)
{
	struct sanitizer *sanitizer = transcript->shell->sanitizer;
	GPtrArray *outcomes = g_hash_table_lookup(transcript->outcomes, command);
	struct outcome *outcome = g_new(struct outcome, 1);
	char *rest;

	outcome->status = (int)g_ascii_strtoll(numbers, &rest, 10);
	outcome->cpu_milliseconds = g_ascii_strtoull(rest, &rest, 10);
	outcome->kilobytes = g_ascii_strtoull(rest, NULL, 10);
	for (enum stream stream = 0; stream < STREAMS; stream++)
		outcome->text[stream] = g_ref_string_new_intern(texts[stream]);
	outcome->reports = sanitizer ? sanitizer__read(sanitizer, texts[STREAM_ERRORS]) : NULL;
	if (!outcomes)
		g_hash_table_insert(transcript->outcomes, g_strdup(command),
				    outcomes = g_ptr_array_new_with_free_func(outcome__free));
	g_ptr_array_add(outcomes, outcome);
}

void transcript__load(struct transcript *transcript, GBytes *outcomes)
{
	gsize size = 0;
	const char *bytes = outcomes ? g_bytes_get_data(outcomes, &size) : NULL;
	const char *fields[2 + STREAMS];
	unsigned int count = 0;

	if (cell__is_sanitized(transcript->shell->cell))
		transcript__install(transcript);
	if (transcript->copy && size)
		fwrite(bytes, 1, size, transcript->copy);
	for (gsize at = 0; at < size && memchr(bytes + at, '\0', size - at);
	     at += strlen(bytes + at) + 1) {
		fields[count++] = bytes + at;
		if (count == G_N_ELEMENTS(fields)) {
			add_outcome(transcript, fields[0], fields[1], fields + 2);
			count = 0;
		}
	}
}

static void run_batch(struct transcript *transcript, const char *lines, unsigned int jobs)
{
	g_autoptr(GBytes) outcomes = NULL;

	transcript__install(transcript);
	outcomes = shell__run_batch(transcript->shell, lines, jobs);
	if (outcomes)
		transcript__load(transcript, outcomes);
}

void transcript__run(struct transcript *transcript, const GPtrArray *commands, unsigned int times,
		     bool alone)
{
	const struct transcript *older = transcript->older;
	unsigned int jobs = alone ? 1 : transcript->shell->slots * JOBS_PER_SLOT;

	for (unsigned int round = 0; round < times; round++) {
		g_autoptr(GString) lines = g_string_new(NULL);

		for_each(const char, command, commands) {
			bool known = older && transcript__find(older, command);

			if (transcript__outcomes(transcript, command)->len == round &&
			    !transcript__is_late(older ?: transcript, command))
				g_string_append_printf(lines, "%d %s\n",
						       known ? HANG_SECONDS : QUICK_SECONDS,
						       command);
		}
		if (lines->len)
			run_batch(transcript, lines->str, jobs);
	}
}
