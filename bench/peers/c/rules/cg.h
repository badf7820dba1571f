#include "../search.h"

typedef struct { Weights direction; } State;
typedef Line Scratch;

static void start(State *s) {}

static bool epoch(Net *net, State *s, Line *line) {
    gradient(net, net->w, net->downhill);
    EACH_WEIGHT s->direction[k] = 2 * net->downhill[k] + BETA * s->direction[k];
    const real t = v_search(net, line, s->direction);
    EACH_WEIGHT net->w[k] += t * s->direction[k];
    net->sse = measure(net, net->w);
    return true;
}
