/* An epoch of the Kalman filter on a fixed linearisation is one ridge regression. */
#define GRAM (RESIDUALS < WEIGHTS)
#include "../linearised.h"

typedef struct {} State;
typedef Linearised Scratch;

static void start(State *s) {}

static bool epoch(Net *net, State *s, Linearised *problem) {
    Weights change;
    linearise(net, problem);
    if (!ridge_step(problem, 1 / P0, change)) return false;
    EACH_WEIGHT net->w[k] += change[k];
    net->sse = measure(net, net->w);
    return true;
}
