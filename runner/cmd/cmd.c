#include "cmd/cmd.h"

enum exit_status exit_status(enum status status)
{
	if (status == STATUS_PASS)
		return EXIT_OK;
	return status == STATUS_FAIL ? EXIT_FAIL : EXIT_ERROR;
}

const struct format *choose_format(const struct invocation *call, const struct format *formats,
				   GError **error)
{
	const char *name = invocation__value(call, "format");
	g_autoptr(GPtrArray) names = strings__new(NULL);
	g_autofree char *choices = NULL;

	for (const struct format *format = formats; format->name; format++) {
		if (!name || !g_ascii_strcasecmp(name, format->name))
			return format;
		strings__add(names, format->name);
	}
	choices = strings__join(names, ", ");
	return bad_input_ptr(error, "--format: \"%s\" is unknown; choose from %s", name, choices);
}

int finish_output(GError **error)
{
	if (!fflush(stdout) && !ferror(stdout))
		return EXIT_OK;
	file__error("standard output", error);
	return EXIT_ERROR;
}

int print_cells(const struct planner *planner, GError **error)
{
	const struct plan *plan = planner->plan;

	for_each(const struct cell, cell, plan->cells) {
		if (cell->image->problem)
			printf("%-44s ERROR: %s\n", cell->name, cell->image->problem);
		else if (cell->skip)
			printf("%-44s Skip: %s\n", cell->name, cell->skip);
		else
			puts(cell->name);
	}
	for_each(const struct image, image, plan->images) {
		if (!image->id)
			say("%s would be built first; its facts may change its cells", image->name);
	}
	return finish_output(error);
}
