/* Two functions that take nearly all of the time. */
#define NOINLINE __attribute__((noinline))

#ifndef ROUNDS
#define ROUNDS 50
#endif

static volatile unsigned long sink;

/* Not static: LTO may rename those, and a profile goes by names. */
void hot_sum(void);
void hot_mix(void);

NOINLINE void hot_sum(void)
{
	for (unsigned long i = 0; i < 2000000; i++)
		sink += i;
}

NOINLINE void hot_mix(void)
{
	for (unsigned long i = 0; i < 2000000; i++)
		sink ^= sink * 31 + i;
}

int main(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		hot_sum();
		hot_mix();
	}
	return 0;
}
