#define GRAM (RESIDUALS < WEIGHTS)
#include "../linearised.h"

typedef struct { real damping; } State;
typedef Linearised Scratch;

static void start(State *s) { s->damping = DAMPING; }

static bool epoch(Net *net, State *s, Linearised *problem) {
    Weights probe;
    linearise(net, problem);
    do {
        if (!ridge_step(problem, s->damping, probe)) continue;
        EACH_WEIGHT probe[k] += net->w[k];
        const real sse = measure(net, probe);
        if (is_finite(sse) && sse < net->sse) {
            EACH_WEIGHT net->w[k] = probe[k];
            net->sse = sse;
            s->damping = fmax(s->damping * SHRINK, 1e-20);
            return true;
        }
    } while ((s->damping *= GROW) <= DAMPING_MAX);
    return false;
}
