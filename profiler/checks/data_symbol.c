/*
 * The variable of perf's datasym workload must be one object. When LTO splits it, perf's own test
 * only skips, as it does anyway without memory-sampling hardware; only the ELF file tells.
 */
#include "profiler/checks/check.h"

#define WORKLOAD "tests/workloads/datasym.c"

/* "buf1.0 and buf1.1 in .bss", or NULL. */
static char *find_pieces(const struct binary *perf, const char *name)
{
	g_autoptr(GPtrArray) pieces = strings__new(NULL);
	g_autofree char *prefix = g_strconcat(name, ".", NULL);
	g_autofree char *list = NULL;
	const char *section = NULL;

	for_each(const struct symbol, symbol, perf->symbols) {
		if (symbol->type == STT_OBJECT && symbol->section &&
		    g_str_has_prefix(symbol->name, prefix) &&
		    g_ascii_isdigit(symbol->name[strlen(prefix)])) {
			strings__add(pieces, symbol->name);
			section = symbol->section;
		}
	}
	list = strings__join(pieces, " and ");
	return section ? g_strconcat(list, " in ", section, NULL) : NULL;
}

static void judge_whole(struct check_run *check, const struct symbol *symbol,
			const struct variable *variable)
{
	g_autofree char *found = g_strdup_printf("%s is %" G_GUINT64_FORMAT " bytes in %s",
						 symbol->name, symbol->size, symbol->section);

	if (symbol->type != STT_OBJECT)
		check__set_verdict(check, STATUS_FAIL, "%s is not a data object", symbol->name);
	else if (!variable)
		check__set_verdict(check, STATUS_SKIP,
				   "%s, but there is no DWARF to say if that is whole", found);
	else if (variable->size != symbol->size)
		check__set_verdict(check, STATUS_FAIL, "%s, but its type has %" G_GUINT64_FORMAT,
				   found, variable->size);
	else if (!variable->placed || variable->address != symbol->address)
		check__set_verdict(check, STATUS_FAIL, "%s, but DWARF does not put it there",
				   found);
	else
		check__set_verdict(check, STATUS_PASS, "%s, as DWARF says", found);
}

/* False if the binary has no trace of @name. */
static bool judge(struct check_run *check, const struct binary *perf, const char *name)
{
	const struct symbol *symbol = binary__symbol(perf, name);
	g_autofree char *pieces = find_pieces(perf, name);
	struct variable variable;
	bool described = binary__variable(perf, name, &variable);

	if (symbol && !variable.in_pieces)
		judge_whole(check, symbol, described ? &variable : NULL);
	else if (pieces)
		check__set_verdict(check, STATUS_FAIL, "split into %s", pieces);
	else if (described && variable.in_pieces)
		check__set_verdict(check, STATUS_FAIL, "%s has no symbol: it was split", name);
	else if (described)
		check__set_verdict(check, STATUS_FAIL, "%s has no symbol: it was %s", name,
				   variable.placed ? "stripped" : "optimized away");
	return symbol || pieces || described;
}

void check__data_symbol(struct check_run *check)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(binary_t) perf = binary__open(check->job->output, "perf", &error);

	if (!perf) {
		check__set_verdict(check, STATUS_ERROR, "the perf binary: %s", error->message);
		return;
	}
	if (judge(check, perf, "workload_datasym_buf1") || judge(check, perf, "buf1") ||
	    !check__needs_source(check, WORKLOAD, "6.2", "datasym workload"))
		return;
	check__set_verdict(check,
			   perf->stripped && check->job->cell->packaged ? STATUS_SKIP : STATUS_FAIL,
			   "%s: there is no buf1 or workload_datasym_buf1",
			   perf->stripped ? "perf is stripped" : "the variable is gone");
}
