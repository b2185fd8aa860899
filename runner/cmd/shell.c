#include <unistd.h>

#include "cmd/cmd.h"
#include "exec/container.h"
#include "image/fleet.h"
#include "store/builds.h"
#include "store/cache.h"
#include "store/run.h"
#include "util/file.h"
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

/* A run that was on another host, or untrusted, has left the build before it. */
static void warn_if_stale(const char *results, const char *name, const char *snapshot)
{
	g_autoptr(run_t) run = run__open(results, NULL, NULL);
	const struct cell *cell = run ? plan__cell(run->plan, name) : NULL;
	const struct record *built = cell ? run->records[cell->build->index] : NULL;

	if (built && strncmp(snapshot, run->plan->source.snapshot, strcspn(snapshot, "-")) != 0)
		say("this build is of another source than the latest run's, which was %s%s",
		    run->plan->untrusted ? "untrusted" : "on ",
		    run->plan->untrusted ? "" :
		    built->host		 ?:
					   "another host");
}

static bool open_shell(const struct invocation *call, struct container *container, GError **error)
{
	g_autofree char *target = g_strndup(call->operands[0], strcspn(call->operands[0], "@"));
	g_autofree char *image = g_strndup(target, strcspn(target, "/"));
	g_autofree char *dir = builds__dir(call->cache, target);
	g_autofree char *output = g_build_filename(dir, BUILD_OUTPUT, NULL);
	g_auto(build_notes_t) build = { 0 };
	g_autoptr(engine_t) engine = NULL;
	g_autoptr(fleet_t) fleet = NULL;
	g_autofree char *source = NULL;

	if (container->live_source && !g_file_test(container->live_source, G_FILE_TEST_IS_DIR))
		return bad_input(error, "%s is not a directory", container->live_source);
	if (strchr(target, '/') && !build_notes__read(&build, dir))
		return bad_input(
			error,
			"no build of %s is kept in %s; run it first, with --clean if it is cached",
			target, call->cache);
	engine = invocation__open_engine(call, error);
	fleet = engine ? fleet__open(engine, call->cache, error) : NULL;
	container->image = fleet ? fleet__ready_image(fleet, image, error) : NULL;
	if (!container->image)
		return false;
	if (build.image_id && strcmp(build.image_id, container->image->id) != 0)
		say("%s has changed since the cell was built", container->image->name);
	if (build.snapshot)
		warn_if_stale(call->results, target, build.snapshot);
	if (build.snapshot && !container->live_source)
		container->source = source = cache__source_dir(call->cache, build.snapshot);
	container->output = build.snapshot ? output : NULL;
	if (!call->operands[1] && (source || container->live_source))
		say("the source is in " SOURCE_DIR ", read-only, and the output in " OUTPUT_DIR);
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
	.examples =
		"Examples:\n"
		"  dm shell debian:12/gcc/default       \"dm log\" shows the make command to repeat\n"
		"  dm shell -s ~/linux debian:13        edit on the host, build in the image\n"
		"  dm shell --root --network debian:13\n"
		"  dm shell debian:13/gcc/default -- perf version --build-options\n",
	.main = shell_main,
};
