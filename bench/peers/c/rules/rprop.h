#define MODE batch

typedef struct { Weights step, last_sign; } State;

static void start(State *s) { EACH_WEIGHT s->step[k] = STEP0; }

INLINE void update(Net *restrict net, State *restrict s) {
    EACH_WEIGHT {
        const real g = net->downhill[k], step = s->step[k];
        const real sign = (g > 0 ? (real)1 : 0) - (g < 0 ? (real)1 : 0);
        const real agreement = sign * s->last_sign[k];
        const real grown = fmin(step * (real)GROW, (real)STEP_MAX);
        const real shrunk = fmax(step * (real)SHRINK, (real)STEP_MIN);
        s->step[k] = agreement > 0 ? grown : agreement < 0 ? shrunk : step;
        s->last_sign[k] = agreement < 0 ? 0 : sign;
        net->w[k] += s->last_sign[k] * s->step[k];
    }
}

#include "../updates.h"
