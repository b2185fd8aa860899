#include "profiler/verify.h"
#include "tests/unit/random.h"

#define HEADER_BYTES 1024
#define SECTION_TABLE_BYTES 3000

static void read_all(const struct binary *binary)
{
	struct image *image = image__new("image", "id");
	struct cell *cell = cell__new(image, "gcc", false, DEFAULT_VARIANT);
	struct variable variable;
	guint64 offset;

	g_free(toolchain__wrong_machine(binary, cell));
	g_free(toolchain__wrong_compiler(binary, cell));
	toolchain__lto(binary);
	binary__relocations_to(binary, ".text");
	binary__variable(binary, "none", &variable);
	binary__member(binary, "variable", "size", &offset);
	g_ptr_array_unref(binary__producers(binary, "main"));
	cell__free(cell);
	image__free(image);
}

/* Of a small program with DWARF, which is built beside this one. */
static void a_damaged_file_is_read_or_refused(void)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *path = g_canonicalize_filename("../../tools/httpd", self);
	g_autoptr(scratch_dir) dir = g_dir_make_tmp(NULL, NULL);
	g_autoptr(GBytes) whole = file__bytes(path);
	int size = (int)g_bytes_get_size(whole), refused = 0;

	for (int round = 0; round < ROUNDS; round++) {
		g_autofree guint8 *bytes = g_memdup2(g_bytes_get_data(whole, NULL), size);
		g_autoptr(binary_t) binary = NULL;
		g_autoptr(GError) error = NULL;

		for (int hits = 1 << below(8); hits--;) {
			int places[] = { below(HEADER_BYTES), size - 1 - below(SECTION_TABLE_BYTES),
					 below(size), below(size) };

			bytes[places[below(G_N_ELEMENTS(places))]] = below(2) ? below(256) : 0xff;
		}
		g_assert_true(file__put(dir, "perf", bytes, below(8) ? size : below(size), NULL));
		binary = binary__open(dir, "perf", &error);
		g_assert_true(!binary != !error);
		refused += !binary;
		if (binary)
			read_all(binary);
	}
	g_assert_cmpint(refused, >, 0);
	g_assert_cmpint(refused, <, ROUNDS);
}

int main(int argc, char **argv)
{
	init_seeded(&argc, &argv);
	g_test_add_func("/binary/damaged", a_damaged_file_is_read_or_refused);
	return g_test_run();
}
