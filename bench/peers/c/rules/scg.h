typedef struct {
    Weights r, p;
    real curvature, damping;
    int made;
    bool rejected;
} State;
typedef struct {} Scratch;

static void start(State *s) { s->damping = DAMPING; }

static bool epoch(Net *net, State *s, Scratch *scratch) {
    Weights probe;
    real *r = s->r, *p = s->p, *g = net->downhill;
    if (!s->rejected) {
        gradient(net, net->w, g);
        real beta = 0;
        if (s->made % WEIGHTS) beta = (dot(WEIGHTS, g, g) - dot(WEIGHTS, g, r)) / dot(WEIGHTS, p, r);
        EACH_WEIGHT p[k] = (r[k] = g[k]) + beta * p[k];
    }
    s->made++;
    const real length2 = dot(WEIGHTS, p, p), mu = dot(WEIGHTS, p, r);
    if (mu * mu == 0) return false;
    if (!s->rejected) {
        const real h = SIGMA / sqrt(length2);
        EACH_WEIGHT probe[k] = net->w[k] + h * p[k];
        measure(net, probe);
        gradient(net, probe, g);
        s->curvature = (mu - dot(WEIGHTS, p, g)) / h;
    }
    real delta = s->curvature + s->damping * length2;
    if (delta <= 0) {
        s->damping = 2 * (s->damping - delta / length2);
        delta = -s->curvature;
    }
    EACH_WEIGHT probe[k] = net->w[k] + mu / delta * p[k];
    const real sse = measure(net, probe);
    const real ratio = is_finite(sse) ? delta * (net->sse - sse) / (mu * mu) : -1;
    s->rejected = ratio < 0;
    if (!s->rejected) {
        EACH_WEIGHT net->w[k] = probe[k];
        net->sse = sse;
    }
    if (ratio >= 0.75) s->damping = fmax(s->damping / 4, 1e-30);
    if (ratio < 0.25) s->damping += delta * (1 - ratio) / length2;
    return is_finite(s->damping) && s->damping < 1e30;
}
