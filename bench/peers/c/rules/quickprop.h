#define MODE batch

typedef struct { Weights step, last_downhill; } State;

static void start(State *s) {}

INLINE void update(Net *restrict net, State *restrict s) {
    EACH_WEIGHT {
        const real g = net->downhill[k], last_g = s->last_downhill[k], last = s->step[k];
        const real way = (last > 0 ? (real)1 : 0) - (last < 0 ? (real)1 : 0);
        const real vertex = g / (last_g - g), descent = (real)(ETA / PATTERNS) * g;
        const real jump = last * (way * g >= way * last_g * (real)(MU / (1 + MU)) ? (real)MU : vertex);
        net->w[k] += s->step[k] = jump + (way * g >= 0 ? descent : 0);
        s->last_downhill[k] = g;
    }
}

#include "../updates.h"
