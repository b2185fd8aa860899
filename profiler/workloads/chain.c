/*
 * link_1 calls link_2, and so on to link_43, which spins. With SPIN_AT_30, so does link_30 on the
 * way: stitching needs a sample of the shallower stack first.
 */
#define NOINLINE __attribute__((noinline))

/* Work after each call keeps it from becoming a jump. */
static volatile long returns;

/* The local gives even a leaf a frame. */
#define SPIN(rounds) for (volatile long i = 0; i < (rounds); i++)

static NOINLINE void link_43(void)
{
	SPIN(10000000);
}

#ifdef SPIN_AT_30
#define PAUSE(n) SPIN((n) == 30 ? 10000000 : 0)
#else
#define PAUSE(n)
#endif

#define LINK(n, next)                       \
	static NOINLINE void link_##n(void) \
	{                                   \
		PAUSE(n);                   \
		link_##next();              \
		returns += (n);             \
	}

#define SIX(a, b, c, d, e, f, next) \
	LINK(f, next) LINK(e, f) LINK(d, e) LINK(c, d) LINK(b, c) LINK(a, b)

SIX(37, 38, 39, 40, 41, 42, 43)
SIX(31, 32, 33, 34, 35, 36, 37)
SIX(25, 26, 27, 28, 29, 30, 31)
SIX(19, 20, 21, 22, 23, 24, 25)
SIX(13, 14, 15, 16, 17, 18, 19)
SIX(7, 8, 9, 10, 11, 12, 13)
SIX(1, 2, 3, 4, 5, 6, 7)

int main(void)
{
	for (int round = 0; round < 20; round++)
		link_1();
	return 0;
}
