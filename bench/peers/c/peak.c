/* Independent chains of multiply-adds on the widest vectors: the most that one core can do. */
#define PATTERNS 64
#include "vector.h"

#define CHAINS 12

/* Returns the number of multiply-adds made. */
double multiply_adds(int rounds, double factor, double *sink) {
    vector chains[CHAINS], scale = (vector){0} + (real)factor;
    UNROLL FOR(i, CHAINS) chains[i] = scale * (real)i;
    FOR(round, rounds) UNROLL FOR(i, CHAINS) chains[i] = chains[i] * scale + scale;
    UNROLL FOR(i, CHAINS) *sink += total(chains[i]);
    return (double)rounds * CHAINS * V;
}
