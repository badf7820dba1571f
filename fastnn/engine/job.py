"""One batch in progress: its lanes, its queue of pages and its recorded steps."""

from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from fastnn.engine import lane, setup
from fastnn.engine.batch import PASS_NAMES, Work
from fastnn.engine.devices import Array, Device
from fastnn.engine.history import History, Sorter
from fastnn.engine.loop import trial_loop
from fastnn.engine.pages import ROWS, Page, trial_bytes
from fastnn.engine.results import Results
from fastnn.engine.scoring import scores

LOG_BYTES = 16 << 20
PAGES_AHEAD = 3
MAX_PAGES = 16


class Job:
    def __init__(self, work: Work, device: Device, block: int | None, scratch: Path | None) -> None:
        batch = work.batch
        self.work, self.device = work, device
        self.body = trial_loop(batch.update, batch.rule.params)[0]
        self.kernel_name = setup.kernel_name(batch)
        self.lane_bytes = setup.lane_bytes(batch)
        form, self.n_frames = device.arrange(self)
        self.layout = setup.layout(batch, form)
        self.memory = device.allocate(self.layout, self.n_frames)
        self.seconds = 0.0
        self.pages: deque[Page] = deque()
        self._n_lanes = self.n_frames * form.stride
        self._trial_bytes = trial_bytes(batch.network.n_weights, batch.dtype)
        self._page_size = block or max(device.page_bytes // self._trial_bytes, 2 * self._n_lanes)
        self._queued = self._claimed = 0
        self._seconds_handed_in = 0.0
        self._control = device.zeros((8,), np.int64)
        self._sorter = Sorter(scratch)

        row = 1 + len(batch.history_names) + batch.recording.weights * batch.network.n_weights
        records = bool((work.first[work.count > 0] < batch.recording.trials).any())
        capacity = max(LOG_BYTES // (8 * row * self._n_lanes), 1) if records else 0
        self._logs = np.empty((self.n_frames, form.stride, capacity, row))
        shared = setup.shared_fields(batch) | {
            "loop.control": self._control.address,
            "loop.pause": device.pause.address,
            "loop.at.tiles.cancel": device.cancel.address,
            "loop.record_trials": batch.recording.trials,
            "loop.log_capacity": capacity,
            "loop.log_row": row,
        }
        self.shared = shared
        self.kernel = device.compile(self)
        self._arrays = {k: device.share(v) for k, v in shared.items() if isinstance(v, np.ndarray)}
        values = {k: self._arrays[k].address if k in self._arrays else v for k, v in shared.items()}
        self.tables: list[Array] = [
            device.share(self.layout.table({**values, "loop.log": log.ctypes.data}))
            for log in self._logs[: device.n_tables(self.n_frames)]
        ]

    @property
    def is_queued(self) -> bool:
        return self._queued == len(self.work)

    @property
    def is_done(self) -> bool:
        return self.is_queued and not self.pages

    @property
    def bytes_held(self) -> int:
        results = sum(page.size for page in self.pages) * self._trial_bytes
        return results + self.n_frames * self.layout.bytes + self._logs.nbytes // 4

    def _lanes(self, name: str) -> np.ndarray:
        return self.layout.view(self.memory.host, f"loop.{name}")[:, 0]

    def frames_with_work(self) -> list[int]:
        if any(page.unclaimed for page in self.pages):
            return list(range(self.n_frames))
        claimed = self._lanes("slot") + 1 < self._lanes("claim_end")
        return np.flatnonzero((claimed | (self._lanes("phase") != lane.VACANT)).any(1)).tolist()

    def top_up(self, is_first: bool) -> None:
        """Queue trials for a round. A job that cannot hand in its results yet gets one page."""
        claimed = self._queued - sum(page.unclaimed for page in self.pages)
        per_lane = (claimed - self._claimed) // self._n_lanes
        self._claimed = claimed
        limit = MAX_PAGES if is_first else 1

        def has_room() -> bool:
            return not self.is_queued and len(self.pages) < limit

        while has_room() and self._queued - claimed < PAGES_AHEAD * self._page_size:
            stop = min(self._queued + self._page_size, len(self.work))
            page = Page(self.work, self._queued, stop, self.device)
            if self.pages:
                self.pages[-1].link(page)
            self.pages.append(page)
            self._queued = stop
        control = self._control.host
        control[lane.HEAD] = next((p.header.address for p in self.pages if p.unclaimed), 0)
        # A claim stays a small share of a round, and of what is left, so that lanes end together.
        share = min(per_lane, (len(self.work) - claimed) // self._n_lanes) // 16
        control[lane.CLAIM] = min(max(share, 1), self.device.max_claim)
        control[lane.MORE] = has_room()
        control[lane.BUDGET] = self.device.budget
        self._control.upload()

    def collect(self, impatient: bool, is_first: bool) -> list[Callable[[], Results]]:
        """After a round: the finished blocks, to be assembled while the next round runs."""
        for page in self.pages:
            page.header.download()
        if self._logs.size:
            used = self._lanes("log_used")
            for frame, index in np.argwhere(used):
                self._sorter.add(self._logs[frame, index, : used[frame, index]])
            used[:] = 0
        cuts = []
        while is_first and self.pages:
            page = self.pages[0]
            finished = page.finished_prefix()
            if finished == page.size or (impatient and finished > page.handed_in):
                cuts.append((page, slice(page.handed_in, finished)))
                page.handed_in = finished
            if finished < page.size:
                break
            self.pages.popleft()
        if not cuts:
            return []
        rate = (self.seconds - self._seconds_handed_in) / sum(c.stop - c.start for _, c in cuts)
        self._seconds_handed_in = self.seconds
        occupancy = self.device.occupancy(self)
        return [
            partial(self._results, page, cut, self._history(page, cut), rate, occupancy)
            for page, cut in cuts
        ]

    def lane_occupancy(self) -> float:
        """Useful lane time over all lane time, with a turn priced in probes."""
        cost = self.work.batch.turn_cost
        useful = cost * self._lanes("useful_turns").sum() + self._lanes("useful_probes").sum()
        spent = cost * self._lanes("turns").sum() + self._lanes("probes").sum()
        return float(useful / spent) if spent else 1.0

    def _history(self, page: Page, cut: slice) -> History:
        return self._sorter.take(int(page.counts.host[-1, cut].sum()) if self._logs.size else 0)

    def _results(
        self, page: Page, cut: slice, history: History, seconds_each: float, occupancy: float
    ) -> Results:
        batch = self.work.batch
        values = dict(zip(ROWS, page.counts.download()[:, cut], strict=True))
        values["train_sse"] = page.sse.download(cut.start, cut.stop)
        member, weights = page.member[cut], page.weights.download(cut.start, cut.stop)
        if batch.patterns.is_scored:
            values |= scores(batch, weights, batch.numbers["slope"][member])
        passes = sum(values[name] for name in PASS_NAMES)
        return Results(
            config=batch.configs[member],
            trial=page.trial[cut],
            values={name: np.asarray(values[name], t) for name, t in batch.value_types.items()},
            weights=weights,
            steps=values["steps"],
            history=history,
            seconds=passes * (seconds_each / np.mean(passes)),
            occupancy=occupancy,
        )
