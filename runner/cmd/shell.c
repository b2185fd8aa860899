#include <fcntl.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "exec/container.h"
#include "image/fleet.h"
#include "source/source.h"
#include "store/builds.h"
#include "store/cache.h"
#include "store/run.h"
#include "util/file.h"
#include "util/lines.h"
#include "util/listing.h"
#include "util/text.h"

/* Run the arguments, or else the image's best shell. */
static const char script[] = APPLY_EXTRA_PATH
	"; PATH=" OUTPUT_DIR ":$PATH; cd " SOURCE_DIR " 2>/dev/null; "
	"[ $# = 0 ] || exec \"$@\"; command -v bash >/dev/null && exec bash; exec sh";

/* The engine takes dm's place, so that the terminal, signals and exit status are the shell's. */
static bool enter(const struct engine *engine, const struct container *container,
		  const char *const *command, GError **error)
{
	g_autoptr(args_t) args = container__command(engine, container, error);

	if (!args)
		return false;
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		args__add(args, "--tty");
	if (!container->output)
		args__add(args, "--tmpfs=" OUTPUT_DIR ":exec,mode=1777");
	args__add(args, container->image->id, "-c", script, "sh");
	args__extend(args, command);
	execvp(engine->program, (char **)args->pdata);
	return file__error(engine->program, error);
}

/* A cell, as a shell is to show it. */
struct scene {
	const struct invocation *call;
	char *cell;
	struct run *run; /* the latest that has it; may be NULL */
	struct build_notes kept; /* empty if no build is */
	char *source, *output; /* folders; may be NULL */
};

static void scene__clear(struct scene *scene)
{
	g_free(scene->cell);
	run__free(scene->run);
	build_notes__clear(&scene->kept);
	g_free(scene->source);
	g_free(scene->output);
}

typedef struct scene scene_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scene_t, scene__clear)

static const struct step *build_step(const struct scene *scene)
{
	return plan__cell(scene->run->plan, scene->cell)->build;
}

/* Was the cell last built where no build is kept: untrusted, as by "dm check", or on another host?
 */
static bool was_built_apart(const struct scene *scene)
{
	const struct record *built =
		scene->run ? scene->run->records[build_step(scene)->index] : NULL;

	return built && (scene->run->plan->untrusted ||
			 (built->host && strcmp(built->host, g_get_host_name()) != 0));
}

static bool kept_is_stale(const struct scene *scene)
{
	const char *kept = scene->kept.snapshot;

	return !kept || (scene->run &&
			 strncmp(kept, scene->run->plan->source.snapshot, strcspn(kept, "-")) != 0);
}

/* The source of the latest run, with nothing built of it. */
static bool stage_run(struct scene *scene)
{
	const struct plan *plan = scene->run->plan;
	const struct source_request request = {
		.project = project_for(plan->build_cmd),
		.cache = scene->call->cache,
		.results = scene->call->results,
	};
	g_autoptr(GError) error = NULL;

	if (!source__regain(plan, request, &error)) {
		say("run %s kept no build here, and its source cannot be had: %s", scene->run->id,
		    error->message);
		return false;
	}
	say("run %s kept no build here, so this is its source (%.12s) with an empty output",
	    scene->run->id, plan->source.head ?: plan->source.sha256);
	scene->source = cache__source_dir(scene->call->cache, plan->source.snapshot);
	return true;
}

/*
 * make would take the kept objects for newer than the user's edits, and pass. So beside a live tree
 * they are a copy in which all is old. The cache's next trimming removes it.
 */
static bool stage_old_copy(struct scene *scene, GError **error)
{
	g_autofree scratch_dir *scratch = scratch_dir__new(scene->call->cache, error);
	g_autofree char *dir = scratch ? g_build_filename(scratch, "build", NULL) : NULL;
	g_autoptr(GTree) listing = NULL;

	if (!scratch)
		return false;
	if (!builds__take(scene->call->cache, scene->cell, dir, true))
		return bad_machine(error, "the build of %s could not be copied", scene->cell);
	scene->output = g_build_filename(dir, BUILD_OUTPUT, NULL);
	listing = listing__new(scene->output);
	for_each_listed(node, listing) {
		g_autofree char *path = g_strconcat(scene->output, g_tree_node_key(node), NULL);

		utimensat(AT_FDCWD, path, (struct timespec[2]){ { .tv_sec = 1 }, { .tv_sec = 1 } },
			  AT_SYMLINK_NOFOLLOW);
	}
	return true;
}

static bool no_build(const struct scene *scene, GError **error)
{
	g_autoptr(run_t) latest = scene->run ? NULL : run__open(scene->call->results, NULL, NULL);
	g_autofree char *names = latest ? plan__cell_names(latest->plan) : NULL;

	return bad_input(
		error, "no build of %s is kept in %s; %s%s", scene->cell, scene->call->cache,
		names ? "the latest run has " : "run it first, with --clean if it is cached",
		names ?: "");
}

static bool stage_cell(struct scene *scene, bool live, GError **error)
{
	g_autofree char *dir = builds__dir(scene->call->cache, scene->cell);

	build_notes__read(&scene->kept, dir);
	scene->run = run__latest_with(scene->call->results, scene->cell);
	if (!live && kept_is_stale(scene) && was_built_apart(scene) && stage_run(scene))
		return true;
	if (!scene->kept.snapshot)
		return (live && scene->run) || no_build(scene, error);
	if (live)
		return stage_old_copy(scene, error);
	if (kept_is_stale(scene))
		say("this build is of another source than run %s", scene->run->id);
	scene->source = cache__source_dir(scene->call->cache, scene->kept.snapshot);
	scene->output = g_build_filename(dir, BUILD_OUTPUT, NULL);
	return true;
}

/* A log has each command after "+ ". */
static void say_commands(const struct scene *scene)
{
	g_autofree char *path = run__log_path(scene->run, build_step(scene));
	g_autoptr(FILE) log = fopen(path, "re");
	g_autoptr(lines_t) lines = log ? lines__new(fileno(log)) : NULL;
	const char *line;

	while (lines && lines__next(lines, G_MAXINT64, &line) == LINES_LINE) {
		if (g_str_has_prefix(line, "+ ") && strstr(line, OUTPUT_DIR)) {
			say("the build ran: %s", line + 2);
			return;
		}
	}
}

static bool open_shell(const struct invocation *call, struct container *container, GError **error)
{
	const char *target = call->operands[0];
	g_autofree char *image = g_strndup(target, strcspn(target, "/@"));
	g_auto(scene_t) scene = { .call = call, .cell = g_strndup(target, strcspn(target, "@")) };
	g_autoptr(engine_t) engine = NULL;
	g_autoptr(fleet_t) fleet = NULL;

	if (container->live_source && !g_file_test(container->live_source, G_FILE_TEST_IS_DIR))
		return bad_input(error, "%s is not a directory", container->live_source);
	engine = invocation__open_engine(call, error);
	if (!engine ||
	    (strchr(scene.cell, '/') && !stage_cell(&scene, container->live_source, error)))
		return false;
	fleet = fleet__open(engine, call->cache, error);
	container->image = fleet ? fleet__ready_image(fleet, image, error) : NULL;
	if (!container->image)
		return false;
	if (scene.output && g_strcmp0(scene.kept.image_id, container->image->id) != 0)
		say("%s has changed since the cell was built", container->image->name);
	container->source = scene.source;
	container->output = scene.output;
	if (!call->operands[1] && (scene.source || container->live_source))
		say("the source is in " SOURCE_DIR ", read-only, and the output in " OUTPUT_DIR);
	if (!call->operands[1] && scene.run)
		say_commands(&scene);
	return enter(engine, container, const_strv(call->operands + 1), error);
}

static int shell_main(const struct subcommand *self, char **argv, GError **error)
{
	g_autofree char *live_source = NULL;
	gboolean root = false, network = false;
	const GOptionEntry options[] = {
		FLAG_OPTION("root", 0, &root, "As root"),
		FLAG_OPTION("network", 0, &network, "With the host's network"),
		TEXT_OPTION("source", 's', &live_source, "DIR",
			    "A live tree to see at " SOURCE_DIR),
		{},
	};
	g_auto(invocation_t) call = { 0 };

	if (invocation__parse(&call, self, argv, options, 1, G_MAXUINT, error) &&
	    container__check_environment(error))
		open_shell(&call,
			   &(struct container){ .user = root ? USER_ROOT : USER_BUILDER,
						.network = network,
						.perf_events = true,
						.live_source = live_source },
			   error);
	return EXIT_ERROR;
}

const struct subcommand cmd_shell = {
	.name = "shell",
	.operands = "CELL|IMAGE [-- COMMAND...]",
	.summary = "Open a shell where a cell was last built, or in any image.",
	.examples = "Examples:\n"
		    "  dm shell debian:12/gcc/default       it says which make command to repeat\n"
		    "  dm shell -s ~/linux debian:13        edit on the host, build in the image\n"
		    "  dm shell --root --network debian:13\n"
		    "  dm shell debian:13/gcc/default -- perf version --build-options\n",
	.main = shell_main,
};
