/* The machine's vectors and the two matrix products that the peers are built from. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <tgmath.h>

typedef REAL real;

/* No wider than the patterns fill. */
#if defined(__AVX512F__) && PATTERNS * REAL_BYTES > 32
#define VECTOR_BYTES 64
#elif defined(__AVX__) && PATTERNS * REAL_BYTES > 16
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));

#define V (VECTOR_BYTES / REAL_BYTES)
#define CEIL(n, step) (((n) + (step) - 1) / (step))
#define PADDED(n) (CEIL(n, V) * V)
#define FOR(i, n) for (int i = 0; i < (n); i++)
#define UNROLL _Pragma("GCC unroll 16")
#define INLINE static inline __attribute__((always_inline))
#define ALIGNED __attribute__((aligned(64)))
#define AT(pointer) (*(vector *)(pointer))

/* By the exponent's bits, since -Ofast deletes isfinite. */
INLINE bool is_finite(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits >> 52 & 0x7ff) != 0x7ff;
}

INLINE real total(vector v) {
    real sum = 0;
    FOR(i, V) sum += v[i];
    return sum;
}

INLINE real dot(int n, const real *a, const real *b) {
    real sum = 0;
    FOR(i, n) sum += a[i] * b[i];
    return sum;
}

INLINE void combine_block(int rows, int vectors, int depth, const real *a, int a_row, int a_step,
                          const real *b, int b_row, real *c, int c_row) {
    vector sums[4][4] = {0};
    FOR(k, depth) UNROLL FOR(i, rows) UNROLL FOR(j, vectors)
        sums[i][j] += a[i * a_row + k * a_step] * AT(b + k * b_row + j * V);
    UNROLL FOR(i, rows) UNROLL FOR(j, vectors) AT(c + i * c_row + j * V) = sums[i][j];
}

INLINE void combine_rows(int rows, int n, int depth, const real *a, int a_row, int a_step,
                         const real *b, int b_row, real *c, int c_row) {
    const int vectors = rows == 4 ? 3 : 4;
    int j = 0;
    for (; j + vectors * V <= n; j += vectors * V)
        combine_block(rows, vectors, depth, a, a_row, a_step, b + j, b_row, c + j, c_row);
    for (; j < n; j += V)
        combine_block(rows, 1, depth, a, a_row, a_step, b + j, b_row, c + j, c_row);
}

/* c[i][j] = sum over k of a[i * a_row + k * a_step] * b[k][j], for j up to n, a multiple of V. */
INLINE void combine(int m, int n, int depth, const real *a, int a_row, int a_step, const real *b,
                    int b_row, real *c, int c_row) {
    const int whole = m / 4 * 4;
    for (int i = 0; i < whole; i += 4)
        combine_rows(4, n, depth, a + i * a_row, a_row, a_step, b, b_row, c + i * c_row, c_row);
    combine_rows(m % 4, n, depth, a + whole * a_row, a_row, a_step, b, b_row, c + whole * c_row,
                 c_row);
}

INLINE void dots_block(int m, int n, int length, const real *a, const real *b, real *c, int c_row) {
    vector sums[3][4] = {0};
    for (int k = 0; k < length; k += V) UNROLL FOR(j, n) UNROLL FOR(i, m)
        sums[i][j] += AT(a + i * length + k) * AT(b + j * length + k);
    UNROLL FOR(i, m) UNROLL FOR(j, n) c[i * c_row + j] += total(sums[i][j]);
}

INLINE void dots_rows(int m, int from, int n, int length, const real *a, const real *b, real *c,
                      int c_row) {
    const int whole = n / 4 * 4;
    for (int j = from / 4 * 4; j < whole; j += 4)
        dots_block(m, 4, length, a, b + j * length, c + j, c_row);
    dots_block(m, n % 4, length, a, b + whole * length, c + whole, c_row);
}

/* c[i][j] += a[i] . b[j], with rows of `length`. `upper` leaves out most of j < i. */
INLINE void add_dots(int m, int n, int length, const real *a, const real *b, real *c, int c_row,
                     bool upper) {
    const int whole = m / 3 * 3;
    for (int i = 0; i < whole; i += 3)
        dots_rows(3, upper * i, n, length, a + i * length, b, c + i * c_row, c_row);
    dots_rows(m % 3, upper * whole, n, length, a + whole * length, b, c + whole * c_row, c_row);
}
