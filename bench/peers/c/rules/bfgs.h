#include "../search.h"

typedef struct {
    real inverse[WEIGHTS][PADDED(WEIGHTS)] ALIGNED;
    Weights step, last_downhill;
} State;
typedef Line Scratch;

static void start(State *s) { EACH_WEIGHT s->inverse[k][k] = 1; }

INLINE void times_inverse(State *s, const real *v, real *out) {
    combine(1, PADDED(WEIGHTS), WEIGHTS, v, 0, 1, s->inverse[0], PADDED(WEIGHTS), out, 0);
}

static bool epoch(Net *net, State *s, Line *line) {
    Weights change, u, direction;
    gradient(net, net->w, net->downhill);
    EACH_WEIGHT change[k] = s->last_downhill[k] - net->downhill[k];
    const real curvature = dot(WEIGHTS, s->step, change);
    if (curvature > 0) {
        times_inverse(s, change, u);
        const real half = (1 + dot(WEIGHTS, change, u) / curvature) / 2;
        EACH_WEIGHT u[k] = (half * s->step[k] - u[k]) / curvature;
        EACH_WEIGHT for (int j = 0; j < WEIGHTS; j += V)
            AT(&s->inverse[k][j]) += u[k] * AT(&s->step[j]) + s->step[k] * AT(&u[j]);
    }
    times_inverse(s, net->downhill, direction);
    const real t = v_search(net, line, direction);
    EACH_WEIGHT net->w[k] += s->step[k] = t * direction[k];
    EACH_WEIGHT s->last_downhill[k] = net->downhill[k];
    net->sse = measure(net, net->w);
    return true;
}
