"""What a back end provides: memory, and a way to run a round of kernel calls."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from fastnn.engine.batch import Work
from fastnn.lanes.machine import Wanted
from fastnn.lanes.structs import Format, StructLayout
from fastnn.lanes.values import address_of
from fastnn.network.tables import Shared

ROUND_SECONDS = 0.1


class Array:
    """An array that kernels can address. On the CPU it is the host's own."""

    def __init__(self, host: NDArray[Any]) -> None:
        self.host = host
        self.address = address_of(host)

    def upload(self) -> None:
        """Make the kernel see what the host wrote."""

    def download(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """Rows of the array, as the kernel left them."""
        return self.host[start:stop]


class Runnable(Protocol):
    """What a device needs of a job, to run it for a round."""

    work: Work
    kernel: Any
    layout: StructLayout
    memory: Array
    n_frames: int
    tables: list[Array]
    seconds: float
    """The device adds the time that it spends."""

    @property
    def work_left_over_done(self) -> float: ...
    @property
    def n_stragglers(self) -> int: ...
    def spread_out(self, form: Format) -> None: ...
    def sized_kernel(self) -> Wanted: ...
    def frames_with_work(self) -> list[int]: ...
    def limit_turns(self, budget: int) -> None:
        """For the coming round."""

    def ran_dry(self) -> bool:
        """Whether the last round used up the parcels, with trials still to queue."""


class Device(Protocol):
    pause: Array
    cancel: Array
    overlaps: bool
    """Whether the caller may use a block while the next round runs."""
    is_local: bool
    """Whether the host can read the lanes, and so tell how full they were."""
    parcel_bytes: int
    budget: int
    """Turns of the trial loop in one call."""
    max_claim: int
    max_jobs: int

    def share(self, host: NDArray[Any]) -> Array: ...
    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Array: ...
    def arrange(self, work: Work, lane_bytes: int) -> tuple[Format, int]:
        """The format of the lanes, and how many frames of them to run."""

    def allocate(self, layout: StructLayout, frames: int) -> Array: ...
    def load(
        self, body: Callable[[Any], None], layout: StructLayout, name: str, shared: Shared
    ) -> Any: ...
    def start(self, jobs: Sequence[Runnable]) -> None: ...
    def finish(self) -> None: ...
    def close(self) -> None: ...
