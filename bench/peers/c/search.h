/* The V-shaped line search. Along a line the first layer's sums are linear in the step. */
#include <float.h>

typedef struct {
    Row base[TILES][FIRST_LAYER] ALIGNED, change[TILES][FIRST_LAYER] ALIGNED;
    Weights probe;
} Line;

static real height(Net *net, Line *line, const real *d, double t) {
    real sse = 0;
    for (int k = OFFSET[1]; k < WEIGHTS; k++) line->probe[k] = net->w[k] + t * d[k];
    FOR(tile, TILES) {
        Row *z = net->z[0];
        FOR(j, FIRST_LAYER) FOR(p, TILE)
            z[1 + j][p] = line->base[tile][j][p] + t * line->change[tile][j][p];
        activate(KIND(0), FIRST_LAYER * TILE, z[1]);
        sse += forward(1, line->probe, tile, z, net->error[0]);
    }
    return is_finite(sse) ? sse : DBL_MAX;
}

static double v_search(Net *net, Line *line, const real *d) {
    FOR(tile, TILES) {
        layer_sums(0, net->w, tiled_inputs[tile][0], line->base[tile][0]);
        layer_sums(0, d, tiled_inputs[tile][0], line->change[tile][0]);
    }
    double t = 0, a = ALPHA0, here = net->sse;
    FOR(round, 100) {
        double there = height(net, line, d, t + a);
        if (there == here) return t + a;
        if (there > here) there = height(net, line, d, t + (a = -a));
        if (there < here) {
            while (there < here) {
                t += a, here = there, a *= 2;
                if (fabs(a) > ALPHA_CEIL) return t;
                there = height(net, line, d, t + a);
            }
            there = height(net, line, d, t + (a /= 2));
            if (there < here) t += a, here = there;
        }
        if (fabs(a) < ALPHA_SOLV && t != 0) break;
        a = fabs(a) / 10;
    }
    return t;
}
