typedef struct { Weights velocity; } State;

static void start(State *s) {}

INLINE void update(Net *restrict net, State *restrict s) {
    EACH_WEIGHT net->w[k] += s->velocity[k] =
        (real)ETA * net->downhill[k] + (real)MOMENTUM * s->velocity[k];
}

#include "../updates.h"
