/* With few residuals, the filter's recursion is the factorisation of JJ' + I / (c * p0). */
#if PATTERNS * OUTPUTS > 2 * WEIGHTS
#include "ekf.h"
#else
#define GRAM 1
#include "../linearised.h"

typedef struct {} State;
typedef Linearised Scratch;

static void start(State *s) {}

static bool epoch(Net *net, State *s, Linearised *problem) {
    const real ridge = 1 / (FILTER_C * P0);
    real *v = problem->right;
    Weights change;
    linearise(net, problem);
    if (!factorise(problem, ridge)) return false;
    FOR(i, RESIDUALS) {
        const real root = 1 / problem->inverse_diagonal[i], q = (real)P0 * (root * root - ridge);
        const real share = v[i] *= (real)P0 * root / (1 + q);
        for (int j = i + 1; j < RESIDUALS; j++) v[j] -= problem->factor[i][j] * share;
    }
    back_substitute(problem, v, change);
    EACH_WEIGHT net->w[k] += change[k];
    net->sse = measure(net, net->w);
    return true;
}
#endif
