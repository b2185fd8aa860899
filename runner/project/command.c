/* The project of classic dm's BUILD_CMD: any source, any command, and its exit status. */
#include "project/project.h"

#define VARIABLE "BUILD_CMD"
#define SOURCE_COPY WORK_DIR "/source"

bool command_project__is_chosen(void)
{
	const char *command = g_getenv(VARIABLE);

	return command && command[strspn(command, " \t\r\n")];
}

char *command_project__read(GError **error)
{
	g_autofree char *command =
		g_strstrip(g_strdelimit(text__printable(g_getenv(VARIABLE), -1), "\n", ' '));
	g_autoptr(GPtrArray) words = strings__new(NULL);
	g_autoptr(GError) problem = NULL;

	if (!g_utf8_validate(g_getenv(VARIABLE), -1, NULL))
		bad_input(error, VARIABLE " is not valid UTF-8");
	else if (!strings__split(words, command, &problem) || !words->len)
		bad_input(error, VARIABLE ": %s", problem ? problem->message : "it is empty");
	else
		return g_steal_pointer(&command);
	return NULL;
}

static bool select_all(const char *top G_GNUC_UNUSED, struct selection *selection G_GNUC_UNUSED,
		       GError **error G_GNUC_UNUSED)
{
	return true;
}

static char *skip_reason(const struct cell *cell, const char *dir G_GNUC_UNUSED)
{
	return cell__missing_compiler(cell);
}

static GPtrArray *command_line(struct job *job, const char *cc)
{
	g_autoptr(GPtrArray) args = strings__new(NULL);
	const char *program;

	strings__split(args, job->plan->project, NULL);
	program = strings__strv(args)[0];
	if (!strchr(program, '/') && job__source_has(job, program)) {
		char *local = g_strconcat("./", program, NULL);

		g_ptr_array_remove_index(args, 0);
		g_ptr_array_insert(args, 0, local);
	}
	if (!job__image_words(job, "EXTRA_MAKE_ARGS", args))
		return NULL;
	for_each_string(name, STRV("ARCH", "CROSS_COMPILE", "EXTRA_CFLAGS"))
		strings__printf(args, "%s=%s", name, image__fact(job->cell->image, name));
	if (compiler__is_clang(job->cell->compiler) &&
	    !job__image_words(job, "EXTRA_MAKE_ARGS_CLANG", args))
		return NULL;
	if (cc)
		strings__add(args, cc);
	return g_steal_pointer(&args);
}

static bool build_with_command(struct build_job *build)
{
	struct job *job = build->job;
	g_autofree char *compiler = image__program(job->cell->image, job->cell->compiler);
	/* Plain gcc is the command's own default, as it was under classic dm. */
	g_autofree char *cc =
		strcmp(job->cell->compiler, "gcc") != 0 ? g_strconcat("CC=", compiler, NULL) : NULL;
	g_autoptr(GPtrArray) args = command_line(job, cc);
	g_autoptr(GPtrArray) env = strings__new(STRV(cc));

	if (!args || !build_job__copy_source(build, SOURCE_COPY))
		return false;
	job->record->by_hand = text__command(strings__strv(args));
	strings__printf(env, "JOBS=%u", job->slots);
	return build_job__run(build, &(struct command){ .argv = strings__strv(args),
							.env = strings__strv(env),
							.dir = SOURCE_COPY });
}

const struct project command_project = {
	.select = select_all,
	.skip_reason = skip_reason,
	.build = build_with_command,
	.build_uses_perf_events = true,
};
