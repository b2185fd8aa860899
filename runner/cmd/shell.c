#include "cache/build_store.h"
#include "cache/cache.h"
#include "cmd/cmd.h"
#include "history/find.h"
#include "image/fleet.h"
#include "sandbox/container.h"
#include "source/source.h"

struct shell_mounts {
	const struct invocation *call;
	char *cell;

	/* shell_mounts__find() sets the rest. Each may be NULL, or empty. */
	struct run *run; /* the latest that has the cell, unless another's build is shown */
	struct build_info kept;
	char *source, *output;
	const char *image_id; /* in which that was built */
};

static void shell_mounts__clear(struct shell_mounts *mounts)
{
	g_free(mounts->cell);
	run__free(mounts->run);
	build_info__clear(&mounts->kept);
	g_free(mounts->source);
	g_free(mounts->output);
}

typedef struct shell_mounts shell_mounts_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(shell_mounts_t, shell_mounts__clear)

static const struct step *build_step(const struct shell_mounts *mounts)
{
	return plan__cell(mounts->run->plan, mounts->cell)->build;
}

/* An untrusted run, such as the gate's, or a run on another host, leaves no build in this cache. */
static bool was_built_elsewhere(const struct shell_mounts *mounts)
{
	const struct run *run = mounts->run;
	const struct record *built = run ? run->records[build_step(mounts)->index] : NULL;

	if (!built || !g_strcmp0(mounts->kept.origin, built->origin ?: run->id))
		return false;
	return run->plan->untrusted || (built->host && strcmp(built->host, g_get_host_name()) != 0);
}

/* Mount the source of the latest run, with an empty output folder. */
static bool stage_run(struct shell_mounts *mounts, GError **error)
{
	const struct plan *plan = mounts->run->plan;
	g_autofree char *patches = run__patches(mounts->run);
	const struct source_request request = {
		.location = patches,
		.project = project_for(plan->project),
		.cache = mounts->call->cache,
		.results = mounts->call->results,
	};

	if (!source__restore(plan, request, error)) {
		g_prefix_error(
			error,
			"run %s kept no build here; go to where it was run, or give -s a tree: ",
			mounts->run->id);
		return false;
	}
	say("run %s kept no build here, so this is its source (%.12s) with an empty output",
	    mounts->run->id, plan->source.head ?: plan->source.sha256);
	mounts->source = cache__source_dir(mounts->call->cache, plan->source.snapshot);
	mounts->image_id = build_step(mounts)->cell->image->id;
	return true;
}

/* All files get one time, so that make finds none of them out of date by another. */
static bool restore_output(const struct shell_mounts *mounts, const char *final, time_t when,
			   GError **error)
{
	const struct timespec times[2] = { { .tv_sec = when }, { .tv_sec = when } };
	const struct disk_cache disk = { .dir = mounts->call->cache };
	g_autoptr(scratch_dir) scratch = scratch_dir__new(mounts->call->cache, error);
	g_autofree char *dir = scratch ? g_build_filename(scratch, "output", NULL) : NULL;
	g_autoptr(GTree) listing = NULL;

	if (!scratch)
		return false;
	if (!build_store__restore(&mounts->kept, &disk, dir))
		return bad_machine(
			error,
			"a part of the build of %s is gone or damaged; run it again with --clean",
			mounts->cell);
	listing = listing__new(dir);
	for_each_listed(node, listing) {
		g_autofree char *path = g_strconcat(dir, g_tree_node_key(node), NULL);

		utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
	}
	return cache__publish(dir, final, error);
}

/*
 * The shell gets a copy of the output, which lasts until the cache is trimmed. The copy for a
 * @live_source has old time stamps, since make would otherwise miss the user's edits.
 */
static bool stage_output(struct shell_mounts *mounts, const char *live_source, GError **error)
{
	g_autofree char *tree = live_source ? g_canonicalize_filename(live_source, NULL) : NULL;
	g_autofree char *key = digest__of(
		STRV(tree ?: "", mounts->cell, mounts->kept.origin, mounts->kept.output));

	mounts->output = g_strdup_printf("%s/" SCRATCH_FOLDER "/" SCRATCH_PREFIX "%s",
					 mounts->call->cache, key);
	if (g_file_test(mounts->output, G_FILE_TEST_IS_DIR))
		return true;
	if (live_source)
		say("the output is a new copy of the cell's last build; make brings it up to your tree");
	return restore_output(mounts, mounts->output, live_source ? 1 : time(NULL), error);
}

static bool no_build(const struct shell_mounts *mounts, GError **error)
{
	g_autoptr(run_t) latest = mounts->run ? NULL : run__open(mounts->call->results, NULL, NULL);
	g_autofree char *names = latest ? plan__cell_names(latest->plan) : NULL;

	return bad_input(
		error, "no build of %s is kept in %s; %s%s", mounts->cell, mounts->call->cache,
		names ? "the latest run has " : "run it first, with --clean if it is cached",
		names ?: "");
}

/* @live_source is a tree of the user's, or NULL. */
static bool shell_mounts__find(struct shell_mounts *mounts, const char *live_source, GError **error)
{
	g_autofree char *path = build_store__path(mounts->call->cache, mounts->cell, BUILD_LATEST);
	const char *snapshot;

	build_info__read(&mounts->kept, path);
	snapshot = mounts->kept.snapshot;
	mounts->run = run__latest_with(mounts->call->results, mounts->cell);
	if (!live_source && was_built_elsewhere(mounts))
		return stage_run(mounts, error);
	if (!snapshot)
		return (live_source && mounts->run) || no_build(mounts, error);
	mounts->image_id = mounts->kept.image_id;
	if (live_source)
		return stage_output(mounts, live_source, error);
	if (mounts->run &&
	    strncmp(snapshot, mounts->run->plan->source.snapshot, strcspn(snapshot, "-")) != 0) {
		say("this build is of another source than run %s: the cache keeps one for each cell, "
		    "and run %s made it; build your source again to have that one",
		    mounts->run->id, mounts->kept.origin ?: "?");
		g_clear_pointer(&mounts->run, run__free);
	}
	mounts->source = cache__source_dir(mounts->call->cache, snapshot);
	return stage_output(mounts, NULL, error);
}

/* Say how the run built the cell, if its log tells. A log has each command after "+ ". */
static void shell_mounts__say_command(const struct shell_mounts *mounts)
{
	g_autoptr(GBytes) log =
		mounts->run ? run__read_log(mounts->run, build_step(mounts), NULL) : NULL;
	g_autofree char *text =
		log ? g_strndup(g_bytes_get_data(log, NULL), g_bytes_get_size(log)) : NULL;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (g_str_has_prefix(line, "+ ") && strstr(line, OUTPUT_DIR)) {
			say("the build ran: %s", line + 2);
			return;
		}
	}
}

/* Run the arguments, or else the image's best shell. */
static const char script[] = APPLY_EXTRA_PATH
	"; PATH=" OUTPUT_DIR ":$PATH; cd " SOURCE_DIR " 2>/dev/null; "
	"[ $# = 0 ] || exec \"$@\"; command -v bash >/dev/null && exec bash; exec sh";

/* The engine takes dm's place, so that the terminal, signals and exit status are the shell's. */
static bool enter(const struct engine *engine, const struct container *container,
		  const char *const *command, GError **error)
{
	g_autoptr(GPtrArray) args = container__command(engine, container, error);

	if (!args)
		return false;
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		strings__add(args, "--tty");
	if (!container->output)
		strings__add(args, "--tmpfs=" OUTPUT_DIR ":exec,mode=1777");
	strings__add(args, container->image->id, "-c", script, "sh");
	strings__extend(args, command);
	execvp(engine->program, (char **)args->pdata);
	return file__error(engine->program, error);
}

#define LISTING_SECONDS 300

/* Run the @test of the cell that @mounts has, under the command @wrapper unless that is empty. */
static bool enter_test(const struct engine *engine, struct container *container,
		       const struct shell_mounts *mounts, const char *test,
		       const char *const *wrapper, GError **error)
{
	const struct cell *planned =
		mounts->run ? plan__cell(mounts->run->plan, mounts->cell) : NULL;
	const struct cell cell = { .image = container->image,
				   .packaged = planned && planned->packaged };
	g_autoptr(GPtrArray) command = NULL;
	struct sandbox *sandbox;

	if (!container->output)
		return bad_input(error, "--test needs a cell whose build is kept here");
	container->output_read_only = true;
	sandbox = sandbox__start(engine, container, LISTING_SECONDS, NULL, error);
	if (!sandbox)
		return false;
	command = project_for(false)->test_command(sandbox, &cell, test, wrapper, error);
	return sandbox__stop(sandbox, command ? error : NULL) != SANDBOX_LOST && command &&
	       enter(engine, container, strings__strv(command), error);
}

/* @test may be NULL. */
static bool open_shell(const struct invocation *call, struct container *container, const char *test,
		       GError **error)
{
	const char *target = call->operands[0];
	g_autofree char *image = g_strndup(target, strcspn(target, "/@"));
	g_auto(shell_mounts_t) mounts = { .call = call,
					  .cell = g_strndup(target, strcspn(target, "@")) };
	g_autoptr(engine_t) engine = NULL;
	g_autoptr(fleet_t) fleet = NULL;

	if (container->live_source && !g_file_test(container->live_source, G_FILE_TEST_IS_DIR))
		return bad_input(error, "%s is not a directory", container->live_source);
	if (test && strchr(target, '@'))
		return bad_input(
			error,
			"--test runs in the container; for a kernel cell use dm --kernel and --tests");
	engine = invocation__open_engine(call, error);
	if (!engine || (strchr(mounts.cell, '/') &&
			!shell_mounts__find(&mounts, container->live_source, error)))
		return false;
	fleet = fleet__open(engine, call->cache, error);
	container->image = fleet ? fleet__ready_image(fleet, image, error) : NULL;
	if (!container->image)
		return false;
	if (mounts.image_id && strcmp(mounts.image_id, container->image->id) != 0)
		say("%s has changed since the cell was built", container->image->name);
	container->source = mounts.source;
	container->output = mounts.output;
	if (test)
		return enter_test(engine, container, &mounts, test, const_strv(call->operands + 1),
				  error);
	if (!call->operands[1] && (mounts.source || container->live_source))
		say("the source is in " SOURCE_DIR ", read-only, and the output in " OUTPUT_DIR);
	if (!call->operands[1])
		shell_mounts__say_command(&mounts);
	return enter(engine, container, const_strv(call->operands + 1), error);
}

int cmd__shell(struct invocation *call, GError **error)
{
	struct container container = {
		.user = invocation__has(call, "root") ? USER_ROOT : USER_BUILDER,
		.network = invocation__has(call, "network"),
		.perf_events = true,
		.live_source = invocation__value(call, "source"),
	};

	if (container__validate_environment(error))
		open_shell(call, &container, invocation__value(call, "test"), error);
	return EXIT_ERROR;
}
