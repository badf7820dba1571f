/* The linearised problem as J'J or, where GRAM is set, as the smaller JJ', and its factor. */
#define RESIDUALS (PATTERNS * OUTPUTS)
#define ORDER_N (GRAM ? RESIDUALS : WEIGHTS)
#define STRIDE PADDED(ORDER_N)

typedef struct {
    Row tile[WEIGHTS] ALIGNED;
    real jt[GRAM ? WEIGHTS : 1][STRIDE] ALIGNED;
    real product[ORDER_N][STRIDE] ALIGNED, factor[ORDER_N][STRIDE] ALIGNED; /* upper triangles */
    real right[STRIDE] ALIGNED, inverse_diagonal[STRIDE] ALIGNED;
} Linearised;

static void linearise(Net *net, Linearised *s) {
    if (!GRAM) {
        memset(s->product, 0, sizeof s->product);
        gradient(net, net->w, s->right);
    }
    FOR(tile, TILES) FOR(i, OUTPUTS) {
        const int first = tile * TILE, n = PATTERNS - first < TILE ? PATTERNS - first : TILE;
        jacobian(net, tile, i, s->tile);
        if (GRAM) {
            EACH_WEIGHT FOR(p, n) s->jt[k][(first + p) * OUTPUTS + i] = s->tile[k][p];
            FOR(p, n) s->right[(first + p) * OUTPUTS + i] = net->error[tile][i][p];
        } else {
            add_dots(WEIGHTS, WEIGHTS, TILE, s->tile[0], s->tile[0], s->product[0], STRIDE, true);
        }
    }
    if (GRAM) for (int i = 0; i < RESIDUALS; i += 4) {
        const int from = i / V * V;
        const real *a = &s->jt[0][i], *b = &s->jt[0][from];
        real *c = &s->product[i][from];
        if (i + 4 <= RESIDUALS) combine(4, STRIDE - from, WEIGHTS, a, 1, STRIDE, b, STRIDE, c, STRIDE);
        else combine(RESIDUALS % 4, STRIDE - from, WEIGHTS, a, 1, STRIDE, b, STRIDE, c, STRIDE);
    }
}

/* product + ridge * I = U'U, four rows at a time. False if it is not positive. */
static bool factorise(Linearised *s, real ridge) {
    for (int top = 0; top < ORDER_N; top += 4) {
        const int from = top / V * V;
        real above[4][STRIDE] ALIGNED;
        combine(4, STRIDE - from, top, &s->factor[0][top], 1, STRIDE, &s->factor[0][from], STRIDE,
                &above[0][from], STRIDE);
        for (int i = top; i < top + 4 && i < ORDER_N; i++) {
            real *row = s->factor[i];
            for (int j = from; j < STRIDE; j += V) {
                vector rest = AT(&s->product[i][j]) - AT(&above[i - top][j]);
                for (int k = top; k < i; k++) rest -= s->factor[k][i] * AT(&s->factor[k][j]);
                AT(row + j) = rest;
            }
            const real pivot = row[i] + ridge;
            if (!is_finite(pivot) || pivot <= 0) return false;
            const real scale = s->inverse_diagonal[i] = 1 / sqrt(pivot);
            for (int j = from; j < STRIDE; j += V) AT(row + j) *= scale;
        }
    }
    return true;
}

/* Solve U x = v in place, and turn x into a change of the weights. */
INLINE void back_substitute(Linearised *s, real *v, real *restrict change) {
    for (int i = ORDER_N - 1; i >= 0; i--)
        v[i] = (v[i] - dot(ORDER_N - 1 - i, &s->factor[i][i + 1], v + i + 1)) * s->inverse_diagonal[i];
    EACH_WEIGHT change[k] = GRAM ? dot(RESIDUALS, s->jt[k], v) : v[k];
}

/* change = solve(J'J + ridge * I, J'e) */
static inline bool ridge_step(Linearised *s, real ridge, real *change) {
    real v[STRIDE] ALIGNED;
    if (!factorise(s, ridge)) return false;
    memcpy(v, s->right, sizeof v);
    FOR(i, ORDER_N) {
        const real solved = v[i] *= s->inverse_diagonal[i];
        for (int j = i + 1; j < ORDER_N; j++) v[j] -= s->factor[i][j] * solved;
    }
    back_substitute(s, v, change);
    return true;
}
