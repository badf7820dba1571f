"""One batch in progress: its lanes, its queue of parcels and its recorded steps."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from fastnn.engine import lane, setup
from fastnn.engine.batch import PASS_NAMES, Work
from fastnn.engine.devices import Array, Device
from fastnn.engine.history import History, Sorter
from fastnn.engine.parcels import COUNTS, QueuedParcel, trial_bytes
from fastnn.engine.results import Results
from fastnn.engine.scoring import scores
from fastnn.lanes.machine import Wanted
from fastnn.lanes.structs import Format, copy_lanes

LOG_BYTES = 16 << 20
PARCELS_AHEAD = 3
MAX_PARCELS = 16
_LANE_COUNTS = ("useful_turns", "useful_probes", "turns", "probes")


class Job:
    def __init__(self, work: Work, device: Device, block: int | None, scratch: Path | None) -> None:
        batch = work.batch
        self.work, self.device = work, device
        form, n_frames = device.arrange(work, setup.lane_bytes(batch))
        self.seconds = 0.0
        self.parcels: deque[QueuedParcel] = deque()
        self._n_lanes = n_frames * form.stride
        self._trial_bytes = trial_bytes(batch.network.n_weights, batch.dtype)
        self._parcel_size = block or max(
            device.parcel_bytes // self._trial_bytes, 2 * self._n_lanes
        )
        self._queued = self._claimed = 0
        self._seconds_handed_in = 0.0
        self._control = device.zeros((8,), np.int64)
        self._sorter = Sorter(scratch)
        self._earlier_lane_time = np.zeros(2)
        self._make_frames(form, n_frames)

    def _make_frames(self, form: Format, n_frames: int) -> None:
        work, batch, device = self.work, self.work.batch, self.device
        self.layout, self.n_frames = setup.layout(batch, form), n_frames
        self.memory = device.allocate(self.layout, n_frames)
        row = 1 + batch.step_length
        records = bool((work.first[work.count > 0] < batch.recording.trials).any())
        capacity = max(LOG_BYTES // (8 * row * n_frames * form.stride), 1) if records else 0
        self._logs = np.empty((n_frames, form.stride, capacity, row))
        shared = setup.shared_fields(batch) | {
            "loop.control": self._control.address,
            "loop.pause": device.pause.address,
            "loop.at.tiles.cancel": device.cancel.address,
            "loop.record_trials": batch.recording.trials,
            "loop.log_capacity": capacity,
            "loop.log_row": row,
        }
        self._wanted, self._shared = setup.wanted_kernel(batch, form), shared
        self.kernel = device.load(*self._wanted[:3], shared)
        self._arrays = {k: device.share(v) for k, v in shared.items() if isinstance(v, np.ndarray)}
        values = shared | {name: array.address for name, array in self._arrays.items()}
        # Frames differ only in their logs, which a device that is not local does not keep.
        self._frame_logs = list(self._logs[: n_frames if device.is_local else 1])
        self.tables: list[Array] = [
            device.share(self.layout.table(values | {"loop.log": log})) for log in self._frame_logs
        ]

    def spread_out(self, form: Format) -> None:
        """Between rounds: give each busy lane a frame of its own, in a format of one lane."""
        layout, memory, busy = self.layout, self.memory.host, np.argwhere(self._busy_lanes())
        self._earlier_lane_time = self._lane_time()
        self._make_frames(form, len(busy))
        copy_lanes(layout, memory, busy, self.layout, self.memory.host)
        for name in _LANE_COUNTS:
            self._lanes(name)[:] = 0

    @property
    def is_queued(self) -> bool:
        return self._queued == len(self.work)

    @property
    def is_done(self) -> bool:
        return self.is_queued and not self.parcels

    @property
    def work_left_over_done(self) -> float:
        """The trials that wait for a lane, for each one that has had one."""
        return (len(self.work) - self._claimed) / max(self._claimed, 1)

    def sized_kernel(self) -> Wanted:
        return self._wanted._replace(static=self.layout.static_table(self._shared))

    @property
    def bytes_held(self) -> int:
        results = sum(parcel.size for parcel in self.parcels) * self._trial_bytes
        return results + self.n_frames * self.layout.bytes + self._logs.nbytes // 4

    def _lanes(self, name: str) -> np.ndarray:
        return self.layout.view(self.memory.host, f"loop.{name}")[:, 0]

    def _busy_lanes(self) -> np.ndarray:
        claimed = self._lanes("slot") + 1 < self._lanes("claim_end")
        return claimed | (self._lanes("phase") != lane.VACANT)

    def frames_with_work(self) -> list[int]:
        if any(parcel.unclaimed for parcel in self.parcels):
            return list(range(self.n_frames))
        return np.flatnonzero(self._busy_lanes().any(1)).tolist()

    @property
    def n_stragglers(self) -> int:
        """The busy lanes, once every trial has been given to one."""
        return int(self._busy_lanes().sum()) if self._claimed == len(self.work) else 0

    def ran_dry(self) -> bool:
        self.parcels[-1].table.download()
        return not (self.parcels[-1].unclaimed or self.is_queued)

    def top_up(self, is_first: bool) -> None:
        """Queue trials for a round. A job that cannot hand in its results yet gets one parcel."""
        claimed = self._queued - sum(parcel.unclaimed for parcel in self.parcels)
        per_lane = (claimed - self._claimed) // self._n_lanes
        self._claimed = claimed
        limit = MAX_PARCELS if is_first else 1

        def has_room() -> bool:
            return not self.is_queued and len(self.parcels) < limit

        while has_room() and self._queued - claimed < PARCELS_AHEAD * self._parcel_size:
            stop = min(self._queued + self._parcel_size, len(self.work))
            parcel = QueuedParcel(self.work, self._queued, stop, self.device)
            if self.parcels:
                self.parcels[-1].link(parcel)
            self.parcels.append(parcel)
            self._queued = stop
        control = self._control.host
        control[lane.HEAD] = next((p.table.address for p in self.parcels if p.unclaimed), 0)
        # A claim stays a small share of a round, and of what is left, so that lanes end together.
        share = min(per_lane, (len(self.work) - claimed) // self._n_lanes) // 16
        control[lane.CLAIM] = min(max(share, 1), self.device.max_claim)
        control[lane.MORE] = has_room()
        self.limit_turns(self.device.budget)

    def limit_turns(self, budget: int) -> None:
        self._control.host[lane.BUDGET] = budget
        self._control.upload()

    def collect(self, impatient: bool, is_first: bool) -> list[Callable[[], Results]]:
        """After a round: the finished blocks, to be assembled while the next round runs."""
        for parcel in self.parcels:
            parcel.table.download()
        if self._logs.size:
            used = self._lanes("log_used")
            for frame, index in np.argwhere(used):
                self._sorter.add(self._logs[frame, index, : used[frame, index]])
            used[:] = 0
            impatient = impatient or self._sorter.has_a_piece
        cuts = []
        while is_first and self.parcels:
            parcel = self.parcels[0]
            finished = parcel.finished_prefix()
            if finished == parcel.size or (impatient and finished > parcel.handed_in):
                cuts.append((parcel, slice(parcel.handed_in, finished)))
                parcel.handed_in = finished
            if finished < parcel.size:
                break
            self.parcels.popleft()
        if not cuts:
            return []
        rate = (self.seconds - self._seconds_handed_in) / sum(c.stop - c.start for _, c in cuts)
        self._seconds_handed_in = self.seconds
        occupancy = self._occupancy() if self.device.is_local else math.nan
        return [
            partial(self._results, parcel, cut, self._history(parcel, cut), rate, occupancy)
            for parcel, cut in cuts
        ]

    def _lane_time(self) -> np.ndarray:
        """That which was useful, and all of it, with a turn priced in probes."""
        counts = np.reshape([self._lanes(name).sum() for name in _LANE_COUNTS], (2, 2))
        return self._earlier_lane_time + counts @ (self.work.batch.turn_cost, 1)

    def _occupancy(self) -> float:
        useful, spent = self._lane_time()
        return float(useful / spent) if spent else 1.0

    def _history(self, parcel: QueuedParcel, cut: slice) -> History:
        return self._sorter.take(int(parcel.read("steps", cut).sum()) if self._logs.size else 0)

    def _results(
        self,
        parcel: QueuedParcel,
        cut: slice,
        history: History,
        seconds_each: float,
        occupancy: float,
    ) -> Results:
        batch = self.work.batch
        values = {name: parcel.read(name, cut) for name in (*COUNTS, "train_sse")}
        member, weights = parcel.member[cut], parcel.read("weights", cut)
        if batch.is_scored:
            values |= scores(batch, weights, batch.numbers["slope"][member])
        passes = np.add.reduce([values[name] for name in PASS_NAMES])
        return Results(
            config=batch.configs[member],
            trial=parcel.trial[cut],
            values={name: np.asarray(values[name], t) for name, t in batch.value_types.items()},
            weights=weights,
            steps=values["steps"],
            history=history,
            seconds=passes * (seconds_each / (passes.sum() / len(passes))),
            occupancy=occupancy,
        )
