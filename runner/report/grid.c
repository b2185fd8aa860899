#include "report/grid.h"

#define LEGEND "tests passed/skipped/failed; xfail = failed as expected"

/* The mark, such as "(cached)", for the part of the cell that was reused; or NULL. */
static const char *mark(const struct cell_verdict *cell)
{
	if (cell->cached)
		return "cached";
	if (cell->test && cell->test->cached)
		return "t";
	if (cell->build && !cell->cell->build_cell &&
	    (cell->build->cached || cell->build->incremental))
		return cell->build->cached ? "b" : "i";
	return NULL;
}

static char *column_name(const struct cell *cell)
{
	return g_strconcat(cell->compiler, cell->lto ? "+lto" : "", NULL);
}

unsigned int grid__width(const struct grid *grid)
{
	return grid->columns->len;
}

/* Add the column if it is new. */
static unsigned int find_column(struct grid *grid, const struct cell *cell)
{
	g_autofree char *name = column_name(cell);
	unsigned int column = 0;

	while (column < grid__width(grid) &&
	       strcmp(strings__strv(grid->columns)[column], name) != 0)
		column++;
	if (column == grid__width(grid))
		strings__add(grid->columns, name);
	return column;
}

/* Likewise. The rows of the cell's image are the last ones. */
static struct grid_row *find_row(struct grid *grid, const struct cell *cell)
{
	const char *name = strchr(cell__short_name(cell), '/') + 1;
	struct grid_row *row;

	for (unsigned int i = grid->rows->len; i--;) {
		row = grid->rows->pdata[i];
		if (row->first->image != cell->image)
			break;
		if (!strcmp(row->name, name))
			return row;
	}
	row = g_malloc0(sizeof(*row) + grid__width(grid) * sizeof(void *));
	row->first = cell;
	row->name = name;
	g_ptr_array_add(grid->rows, row);
	return row;
}

struct grid *grid__new(const struct verdict *verdict)
{
	struct grid *grid = g_new(struct grid, 1);

	*grid = (struct grid){
		.columns = strings__new(NULL),
		.rows = g_ptr_array_new_with_free_func(g_free),
		.legend = LEGEND,
	};
	for_each(const struct cell_verdict, cell, verdict->cells) {
		find_column(grid, cell->cell);
		if (mark(cell) && !cell->cached)
			grid->legend =
				LEGEND "; i = incremental, b = build reused, t = tests reused";
	}
	for_each(const struct cell_verdict, cell, verdict->cells)
		find_row(grid, cell->cell)->cells[find_column(grid, cell->cell)] = cell;
	return grid;
}

void grid__free(struct grid *grid)
{
	if (!grid)
		return;
	g_ptr_array_unref(grid->columns);
	g_ptr_array_unref(grid->rows);
	g_free(grid);
}

/* A cell whose build works is Ok, even if some of its tests fail as expected. */
static bool is_expected_build(const struct cell_verdict *cell)
{
	return cell->expected && cell->build_status == STATUS_FAIL;
}

const char *grid__label(const struct cell_verdict *cell)
{
	if (cell->under_way)
		return cell->under_way;
	return is_expected_build(cell) ? "xfail" : status__label(cell->effect);
}

enum status grid__status(const struct cell_verdict *cell)
{
	return cell->under_way || is_expected_build(cell) ? STATUS_SKIP : cell->effect;
}

static char *outcome(const struct cell_verdict *cell)
{
	const struct tally *tests = &cell->tests;
	unsigned int expected = tests->expected + cell->checks.expected;
	g_autofree char *known = expected ? g_strdup_printf(", %u xfail", expected) : g_strdup("");

	if (cell->under_way)
		return g_strdup(step_kind__name(cell->build ? STEP_TEST : STEP_BUILD));
	if (!cell->built && cell->build_status > STATUS_PASS)
		return g_strdup(cell->build ? "build" : "not run");
	if (tally__total(tests))
		return g_strdup_printf("%u/%u/%u%s%s", tests->count[STATUS_PASS],
				       tests->count[STATUS_SKIP], tests->count[STATUS_FAIL],
				       cell->checks.count[STATUS_FAIL] ? ", check" : "", known);
	if (cell->expected && expected)
		return g_strdup(known + strlen(", "));
	if (cell->cell->build_cell && cell->status == STATUS_ERROR && cell->test &&
	    !cell->test->guest)
		return g_strdup("boot");
	if (cell->status > STATUS_PASS)
		return g_strdup(cell->test && cell->test->status == STATUS_PASS ? "check" : "test");
	if (cell->status == STATUS_PASS && cell->test && cell->test->status == STATUS_SKIP)
		return g_strdup("untested");
	return g_strdup("");
}

char *grid__detail(const struct cell_verdict *cell)
{
	g_autofree char *text = outcome(cell);

	if (!mark(cell))
		return g_steal_pointer(&text);
	return g_strdup_printf("%s%s(%s)", text, *text ? " " : "", mark(cell));
}
