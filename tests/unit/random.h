/* Seeded input for property tests. A failure prints its seed, and "--seed" repeats it. */
#pragma once

#include "util/util.h"

#define ROUNDS 300

/* Fixed, unless --seed is given, so that a run can be repeated. */
static inline void init_seeded(int *argc, char ***argv)
{
	static char *seeded[] = { NULL, "--tap", "--seed=R02S0123456789abcdef0123456789abcdef",
				  NULL };

	if (*argc < 3) {
		seeded[0] = (*argv)[0];
		*argv = seeded;
		*argc = G_N_ELEMENTS(seeded) - 1;
	}
	g_test_init(argc, argv, NULL);
}

static inline int below(int limit)
{
	return g_test_rand_int_range(0, limit);
}

static inline const char *pick(const char *const *choices)
{
	return choices[below((int)g_strv_length((char **)choices))];
}

/* Up to @max @pieces and stray bytes, run together. */
static inline char *jumble(const char *const *pieces, int max)
{
	GString *text = g_string_new(NULL);

	for (int n = below(max + 1); n--;) {
		if (below(8))
			g_string_append(text, pick(pieces));
		else
			g_string_append_c(text, (char)(1 + below(255)));
	}
	return g_string_free(text, false);
}

static inline void assert_one_printable_line(const char *text)
{
	g_assert_true(g_utf8_validate(text, -1, NULL));
	for (; *text; text = g_utf8_next_char(text))
		g_assert_false(g_unichar_iscntrl(g_utf8_get_char(text)));
}
