"""The sum of `(target - output)^2` over patterns and outputs."""

from fastnn.network.losses.definition import Loss

LOSS = Loss(
    name="sse", title="SSE", mean_title="MSE", terms=lambda targets: targets.size, add_tile=None
)
