typedef struct {
    Weights mean, square;
    double beta1_power, beta2_power;
} State;

static void start(State *s) { s->beta1_power = s->beta2_power = 1; }

INLINE void update(Net *restrict net, State *restrict s) {
    const real rate = ETA / (1 - (s->beta1_power *= BETA1));
    const real unbias = 1 / (1 - (s->beta2_power *= BETA2));
    EACH_WEIGHT {
        const real g = net->downhill[k] * (real)(1.0 / PATTERNS);
        s->mean[k] = (real)BETA1 * s->mean[k] + (real)(1 - BETA1) * g;
        s->square[k] = (real)BETA2 * s->square[k] + (real)(1 - BETA2) * g * g;
        net->w[k] += rate * s->mean[k] / (sqrt(s->square[k] * unbias) + (real)EPSILON);
    }
}

#include "../updates.h"
