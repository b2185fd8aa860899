#include <stdio.h>

#include "../../PERF-VERSION-FILE"

int left(void), right(void);

/* The variant "debug" is known by this. */
void INIT_LIST_HEAD(void)
{
}

int main(void)
{
	printf("perf version %s: %d %d\n", PERF_VERSION, left(), right());
	return 0;
}
