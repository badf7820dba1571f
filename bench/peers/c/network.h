/* One network, its sizes compiled in. Batch passes run along a tile of patterns and single-pattern
   passes along a layer's units, so a layer's weights are stored source by source, biases first. */
#include "vector.h"

enum { logistic, hyperbolic, linear };

static const int SIZE[] = {SIZES};          /* units in each layer, the inputs first */
static const int OFFSET[] = {OFFSETS};      /* where the weights above each layer start */
static const int FIRST[] = {FIRST_SIGNALS}; /* each later layer's constant 1, then its units */

#define TILES CEIL(PATTERNS, 96)
#define TILE PADDED(CEIL(PATTERNS, TILES))
#define OUTPUT (SIGNALS - OUTPUTS)
#define EACH_WEIGHT FOR(k, WEIGHTS)
#define UPWARDS(l, from) UNROLL for (int l = from; l < LAYERS; l++)
#define DOWNWARDS(l) UNROLL for (int l = LAYERS - 1; l >= 0; l--)
#define KIND(l) ((l) == LAYERS - 1 ? OUTPUT_ACTIVATION : ACTIVATION)

typedef real Weights[PADDED(WEIGHTS)] ALIGNED;
typedef real Row[TILE];

static real inputs[PATTERNS][1 + INPUTS], targets[PATTERNS][OUTPUTS];
static Row tiled_inputs[TILES][1 + INPUTS] ALIGNED, tiled_targets[TILES][OUTPUTS] ALIGNED;
static Row present[TILES] ALIGNED; /* 0 for the patterns that pad the last tile */

typedef struct {
    Weights w, downhill;
    Row z[TILES][SIGNALS] ALIGNED, error[TILES][OUTPUTS] ALIGNED, delta[SIGNALS] ALIGNED;
    real one_z[SIGNALS] ALIGNED, one_delta[SIGNALS] ALIGNED;
    real sse;
} Net;

static void load_patterns(const real *x, const real *y) {
    FOR(p, PATTERNS) {
        const int tile = p / TILE, i = p % TILE;
        present[tile][i] = 1;
        FOR(k, 1 + INPUTS) tiled_inputs[tile][k][i] = inputs[p][k] = k ? x[p * INPUTS + k - 1] : 1;
        FOR(k, OUTPUTS) tiled_targets[tile][k][i] = targets[p][k] = y[p * OUTPUTS + k];
    }
}

static void set_constant_signals(Net *net) {
    FOR(l, LAYERS) {
        net->one_z[FIRST[l]] = 1;
        FOR(tile, TILES) FOR(p, TILE) net->z[tile][FIRST[l]][p] = 1;
    }
}

INLINE void activate(int kind, int n, real *a) {
    const real scale = kind == logistic ? -SLOPE : -2 * SLOPE;
    if (kind == linear) return;
    /* Unrolled first, a short loop would keep the scalar exp. */
#pragma GCC unroll 1
    FOR(i, n) {
        real u = scale * a[i];
#ifdef __FAST_MATH__
        /* Keep libm's vector exp off its slow path. */
        const real limit = REAL_BYTES == 4 ? 80 : 700;
        u = fmin(fmax(u, -limit), limit);
#endif
        const real s = 1 / (1 + exp(u));
        a[i] = kind == logistic ? s : 2 * s - 1;
    }
}

INLINE real gain(int kind, real z) {
    return kind == linear ? 1 : (real)SLOPE * (kind == logistic ? z * (1 - z) : 1 - z * z);
}

INLINE const real *below(int l, int tile, Row *z) {
    return l ? z[FIRST[l - 1]] : tiled_inputs[tile][0];
}

INLINE void layer_sums(int l, const real *w, const real *sources, real *sums) {
    combine(SIZE[l + 1], TILE, SIZE[l] + 1, w + OFFSET[l], 1, SIZE[l + 1], sources, TILE, sums, TILE);
}

/* The layers from `from` up on one tile. Returns its SSE. */
INLINE real forward(int from, const real *w, int tile, Row *z, Row *error) {
    UPWARDS(l, from) {
        layer_sums(l, w, below(l, tile, z), z[FIRST[l] + 1]);
        activate(KIND(l), SIZE[l + 1] * TILE, z[FIRST[l] + 1]);
    }
    vector sse = {0};
    FOR(i, OUTPUTS) for (int p = 0; p < TILE; p += V) {
        vector e = AT(&tiled_targets[tile][i][p]) - AT(&z[OUTPUT + i][p]);
        if (TILES * TILE > PATTERNS) e *= AT(&present[tile][p]);
        AT(&error[i][p]) = e;
        sse += e * e;
    }
    return total(sse);
}

/* The SSE at `w`. The signals and errors stay in `net` for a backward pass. */
static inline real measure(Net *net, const real *w) {
    real sse = 0;
    FOR(tile, TILES) sse += forward(0, w, tile, net->z[tile], net->error[tile]);
    return sse;
}

INLINE void error_deltas(Net *net, int tile) {
    FOR(i, OUTPUTS) FOR(p, TILE)
        net->delta[OUTPUT + i][p] =
            net->error[tile][i][p] * gain(OUTPUT_ACTIVATION, net->z[tile][OUTPUT + i][p]);
}

/* From the output units' deltas to the hidden units'. */
INLINE void backward(Net *net, const real *w, int tile) {
    DOWNWARDS(l) if (l) {
        const int units = SIZE[l + 1], first = FIRST[l - 1] + 1;
        combine(SIZE[l], TILE, units, w + OFFSET[l] + units, units, 1, net->delta[FIRST[l] + 1],
                TILE, net->delta[first], TILE);
        FOR(j, SIZE[l]) FOR(p, TILE)
            net->delta[first + j][p] *= gain(ACTIVATION, net->z[tile][first + j][p]);
    }
}

INLINE void add_layer_gradient(Net *net, int l, int tile, real *downhill) {
    add_dots(SIZE[l] + 1, SIZE[l + 1], TILE, below(l, tile, net->z[tile]), net->delta[FIRST[l] + 1],
             downhill + OFFSET[l], SIZE[l + 1], false);
}

/* Minus half the SSE's gradient at `w`, the point last measured. */
static inline void gradient(Net *net, const real *w, real *restrict downhill) {
    EACH_WEIGHT downhill[k] = 0;
    FOR(tile, TILES) {
        error_deltas(net, tile);
        backward(net, w, tile);
        UPWARDS(l, 0) add_layer_gradient(net, l, tile, downhill);
    }
}

/* One output's derivatives on one tile, a row a weight, at the point last measured. */
INLINE void jacobian(Net *net, int tile, int output, Row *restrict rows) {
    FOR(i, OUTPUTS) FOR(p, TILE)
        net->delta[OUTPUT + i][p] =
            (i == output) * present[tile][p] * gain(OUTPUT_ACTIVATION, net->z[tile][OUTPUT + i][p]);
    backward(net, net->w, tile);
    UPWARDS(l, 0) FOR(k, SIZE[l] + 1) FOR(j, SIZE[l + 1]) FOR(p, TILE)
        rows[OFFSET[l] + k * SIZE[l + 1] + j][p] =
            below(l, tile, net->z[tile])[k * TILE + p] * net->delta[FIRST[l] + 1 + j][p];
}

INLINE const real *one_below(Net *net, int l, int p) {
    return l ? net->one_z + FIRST[l - 1] : inputs[p];
}

INLINE void forward_one(Net *net, const real *w, int p) {
    UPWARDS(l, 0) {
        /* Padding lets a layer's last few units share the vector exp. */
        const int units = SIZE[l + 1], padded = units > 1 ? PADDED(units) : 1;
        real sums[PADDED(SIGNALS)] ALIGNED;
        FOR(j, padded) sums[j] = 0;
        if (units == 1) sums[0] = dot(SIZE[l] + 1, w + OFFSET[l], one_below(net, l, p));
        else FOR(k, SIZE[l] + 1) FOR(j, units)
            sums[j] += w[OFFSET[l] + k * units + j] * one_below(net, l, p)[k];
        activate(KIND(l), padded, sums);
        FOR(j, units) net->one_z[FIRST[l] + 1 + j] = sums[j];
    }
}

/* The derivatives by the weights of pattern p's outputs, summed with `shares`. */
INLINE void backward_one(Net *net, const real *w, int p, const real *shares, real *restrict out) {
    real *delta = net->one_delta;
    FOR(i, OUTPUTS) delta[OUTPUT + i] = shares[i] * gain(OUTPUT_ACTIVATION, net->one_z[OUTPUT + i]);
    DOWNWARDS(l) {
        const int units = SIZE[l + 1];
        const real *sources = one_below(net, l, p), *above = delta + FIRST[l] + 1;
        FOR(k, SIZE[l] + 1) FOR(j, units) out[OFFSET[l] + k * units + j] = sources[k] * above[j];
        if (l) for (int k = 1; k <= SIZE[l]; k++)
            delta[FIRST[l - 1] + k] =
                dot(units, w + OFFSET[l] + k * units, above) * gain(ACTIVATION, sources[k]);
    }
}
