"""The host's side of a page: a run of trials, and the arrays that their results land in."""

import numpy as np

from fastnn.engine import lane
from fastnn.engine.batch import COUNT_NAMES, Work
from fastnn.engine.devices import Device
from fastnn.lanes.structs import leaves

TAKEN, NEXT = 0, 1
ROWS = (*COUNT_NAMES, "steps")


def trial_bytes(n_weights: int, dtype: str) -> int:
    return 8 * (len(ROWS) + 2) + np.dtype(dtype).itemsize * (n_weights + 1)


class Page:
    def __init__(self, work: Work, first: int, stop: int, device: Device) -> None:
        batch = work.batch
        self.first, self.size, self.handed_in = first, stop - first, 0
        self.member, self.trial = work.cut(first, stop).tickets()
        self.counts = device.zeros((len(ROWS), self.size), np.int64)
        self.sse = device.zeros((self.size,), batch.dtype)
        self.weights = device.zeros((self.size, batch.network.n_weights), batch.dtype)
        self._arrays = {
            "member": device.share(self.member),
            "trial": device.share(self.trial),
            "counts": self.counts,
            "sse": self.sse,
            "weights": self.weights,
        }
        if batch.starts is not None:
            starts = batch.starts[self.trial - batch.first_start]
            self._arrays["starts"] = device.share(starts.astype(batch.dtype))
        values = {"first": first, "size": self.size}
        values |= {name: array.address for name, array in self._arrays.items()}
        header = np.array([values.get(name, 0) for name in leaves(lane.Page)], np.int64)
        self.header = device.share(header)

    def link(self, following: "Page") -> None:
        self.header.host[NEXT] = following.header.address
        self.header.upload()

    @property
    def unclaimed(self) -> int:
        return max(self.size - int(self.header.host[TAKEN]), 0)

    def finished_prefix(self) -> int:
        """How many trials are finished, with all before them."""
        pending = self.counts.download(0, 1)[0, self.handed_in :] == 0
        return self.handed_in + int(pending.argmax()) if pending.any() else self.size
