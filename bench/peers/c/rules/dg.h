typedef struct {} State;
typedef struct {} Scratch;

static void start(State *s) {}

/* Newton's target for each hidden unit, as that unit's delta. */
INLINE void hidden_deltas(Net *net, int tile) {
    const real lowest = ACTIVATION == logistic ? 0 : -1;
    Row *z = net->z[tile];
    forward(1, net->w, tile, z, net->error[tile]);
    for (int j = 1; j <= FIRST_LAYER; j++) {
        Row move = {0};
        FOR(i, OUTPUTS) FOR(p, TILE) {
            const real s =
                gain(OUTPUT_ACTIVATION, z[OUTPUT + i][p]) * net->w[OFFSET[1] + j * OUTPUTS + i];
            move[p] += net->error[tile][i][p] * s / (s * s + (real)1e-12);
        }
        FOR(p, TILE) {
            const real target = fmin(fmax(z[j][p] + move[p] / OUTPUTS, lowest), (real)1);
            net->delta[j][p] = (target - z[j][p]) * gain(ACTIVATION, z[j][p]);
        }
    }
}

static bool epoch(Net *net, State *s, Scratch *scratch) {
    EACH_WEIGHT net->downhill[k] = 0;
    FOR(tile, TILES) {
        error_deltas(net, tile);
        add_layer_gradient(net, 1, tile, net->downhill);
    }
    for (int k = OFFSET[1]; k < WEIGHTS; k++) net->w[k] += (real)ETA * net->downhill[k];
    FOR(tile, TILES) {
        hidden_deltas(net, tile);
        add_layer_gradient(net, 0, tile, net->downhill);
    }
    FOR(k, OFFSET[1]) net->w[k] += (real)ETA * net->downhill[k];
    net->sse = measure(net, net->w);
    return true;
}
