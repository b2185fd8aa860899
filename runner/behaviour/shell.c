#include "behaviour/shell.h"

#include "cache/folder.h"

/* perf reads only its user's own recordings, and prints their dates. */
static const char set_up[] =
	"cc=\"$CC -D_GNU_SOURCE -std=gnu11 -O1 batch.c\"; $cc -DAS_LIBRARY -fPIC -shared -ldl -o /tmp/batch.so & "
	"$cc -ldl -o /tmp/batch && cp -R inputs " INPUTS_DIR " && "
	"chmod -R a+x,a-w " INPUTS_DIR " && find " INPUTS_DIR
	" -exec touch -t 200101010000 {} + && "
	"wait $!";

void shell__open(struct shell *shell, const char *cache)
{
	shell->dir = scratch_dir__new(cache, &shell->error);
	if (!shell->dir)
		return;
	shell->output = g_build_filename(shell->dir, "output", NULL);
	shell->work = g_build_filename(shell->dir, "work", NULL);
	shell->inputs = g_build_filename(shell->dir, "inputs", NULL);
	if (file__make_dir(shell->output, &shell->error))
		file__make_dir(shell->inputs, &shell->error);
}

void shell__pause(struct shell *shell)
{
	g_autoptr(GError) error = NULL;

	if (shell->sandbox)
		sandbox__stop(g_steal_pointer(&shell->sandbox), &error);
	shell->error = shell->error ?: g_steal_pointer(&error);
}

void shell__clear(struct shell *shell)
{
	shell__pause(shell);
	sanitizer__free(shell->sanitizer);
	scratch_dir__remove(shell->dir);
	g_free(shell->output);
	g_free(shell->work);
	g_free(shell->inputs);
	g_clear_error(&shell->error);
}

/* No link is followed, since a container may have made either folder. */
static void copy_files(struct shell *shell, const char *from, const char *to)
{
	g_autoptr(folder_t) folder = folder__open(from);
	g_auto(GStrv) names = file__list(from);

	for_each_string(name, names) {
		g_autoptr(GBytes) bytes = shell->error ? NULL : folder__read(folder, name);

		if (bytes && g_bytes_get_size(bytes))
			file__put(to, name, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
				  &shell->error);
	}
}

/* Returns its status. */
static int run_script(struct shell *shell, const struct image *image, const char *script,
		      char **output)
{
	g_autofree char *cc = image__program(image, image__has(image, "gcc") ? "gcc" : "clang");
	g_autoptr(GPtrArray) env =
		strings__new(STRV("ASAN_OPTIONS=verify_asan_link_order=0:" SANITIZER_OPTIONS,
				  "UBSAN_OPTIONS=" SANITIZER_OPTIONS, "DEBUGINFOD_URLS="));

	strings__printf(env, "PATH=" OUTPUT_DIR ":%s", image__fact(image, "path"));
	strings__printf(env, "CC=%s", cc);
	sandbox__renew(shell->sandbox, shell->seconds);
	return sandbox__run(shell->sandbox,
			    &(struct command){ .argv = STRV("sh", "-c", script),
					       .env = strings__strv(env),
					       .dir = WORK_DIR },
			    shell->seconds, output);
}

static void must_run(struct shell *shell, const char *script)
{
	g_autofree char *output = NULL;
	g_autofree char *line = NULL;

	if (shell->error || !run_script(shell, shell->cell->image, script, &output) ||
	    interrupted(&shell->error))
		return;
	line = process__error_line(output);
	shell__pause(shell);
	if (!shell->error)
		bad_machine(&shell->error, "the commands could not be run: %s", line);
}

static bool start(struct shell *shell, const struct image *image)
{
	const struct container container = {
		.image = image,
		.perf_events = true,
		.output = shell->output,
		.output_read_only = true,
		.work = shell->work,
	};
	g_autofree char *inputs = g_strconcat(shell->work ?: "", "/inputs", NULL);

	shell__pause(shell);
	if (shell->error)
		return false;
	file__remove_tree(shell->work);
	if (file__make_dir(inputs, &shell->error) && !chmod(inputs, 0755))
		copy_files(shell, shell->inputs, inputs);
	if (!shell->error && file__put_shipped(shell->work, BATCH_SOURCE, &shell->error))
		shell->sandbox = sandbox__start(shell->engine, &container, shell->seconds, NULL,
						&shell->error);
	return shell->sandbox;
}

void shell__make_inputs(struct shell *shell, const struct image *image, const char *script)
{
	g_autofree char *whole =
		g_strdup_printf("cp -R inputs " INPUTS_DIR " && cd " INPUTS_DIR " && "
				"chmod -R a+x . && (%s); "
				"chmod a+r ./*; cp -R " INPUTS_DIR " " WORK_DIR "/made",
				script);
	g_autofree char *made = g_strconcat(shell->work ?: "", "/made", NULL);

	if (!start(shell, image))
		return;
	run_script(shell, image, whole, NULL);
	shell__pause(shell);
	copy_files(shell, made, shell->inputs);
}

GBytes *shell__run_batch(struct shell *shell, const char *lines, unsigned int jobs)
{
	g_autofree char *script = g_strdup_printf(
		"rm -f outcomes; set -- %u " INPUTS_DIR " commands outcomes; "
		"{ LD_PRELOAD=/tmp/batch.so %s \"$@\" </dev/null && [ -e outcomes ]; } || "
		"{ rm -f outcomes; /tmp/batch \"$@\"; }",
		jobs, shell->program);
	g_autoptr(folder_t) work = NULL;
	GBytes *outcomes;

	if (!shell->sandbox && start(shell, shell->cell->image))
		must_run(shell, set_up);
	if (!shell->error && file__put_text(shell->work, "commands", lines, &shell->error))
		must_run(shell, script);
	if (shell->error)
		return NULL;
	work = folder__open(shell->work);
	outcomes = folder__read(work, "outcomes");
	if (!outcomes)
		bad_machine(&shell->error, "what the commands printed is gone, or is over 1 GB");
	return outcomes;
}
