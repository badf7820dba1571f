"""How a CPU holds a batch's trials. Every choice gives the same bits, so only speed decides."""

from fastnn.engine.batch import Batch
from fastnn.lanes import processors
from fastnn.lanes.solo import ACROSS, WIDE_TILE
from fastnn.lanes.structs import Format
from fastnn.rules.definition import MiniBatchUpdate, Update

# Below this many multiplications a pass, a kernel for few trials saves less time than it takes to
# compile.
HEAVY_PASS = 15_000
MANY_WEIGHTS = 100
CACHE_BYTES = 1 << 20
SLOW_FRAME_BYTES, SLOWER_THAN_SOLO_BYTES = 6 << 20, 20 << 20
MEMORY_BYTES = 4 << 30
MOST_SOLO_TRIALS, MOST_SOLO_FILTERS, MOST_SOLO_GRAMS = 5, 3, 2


def best_format(batch: Batch, lane_bytes: int, trials: int, width: int | None = None) -> Format:
    """For a thread that has so many trials to run."""
    width = width or _best_width(batch, lane_bytes, trials)
    return Format(batch.dtype, width, width, is_solo=width == 1 and _suits_solo(batch))


def possible_formats(update: Update, dtype: str) -> list[Format]:
    """All that `best_format` may choose."""
    register = processors.current().register_lanes(dtype)
    widths = [1] + [register] * (not update.has_octets) + [2 * register] * (not update.heavy)
    solo = [Format(dtype, 1, 1, is_solo=True)] * _has_solo_form(update)
    return [Format(dtype, width, width) for width in widths] + solo


def _has_solo_form(update: Update) -> bool:
    """Whether most of an epoch goes to passes over many rows, or to matrices."""
    return update.heavy or not (_learns_by_row(update) or update.has_own_passes)


def _learns_by_row(update: Update) -> bool:
    return update.learn is not None and not isinstance(update, MiniBatchUpdate)


def _is_heavy(batch: Batch) -> bool:
    return batch.network.n_weights * batch.shape.n_patterns > HEAVY_PASS


def _rows_at_once(batch: Batch) -> float:
    in_batches = isinstance(batch.update, MiniBatchUpdate)
    return float(batch.numbers["batch"][0]) if in_batches else batch.shape.n_patterns


def _suits_solo(batch: Batch) -> bool:
    """A mini-batch gains even from a quarter of a wide tile, since its step takes octets."""
    least = WIDE_TILE // (4 if isinstance(batch.update, MiniBatchUpdate) else 2)
    fills_tile = batch.update.heavy or _rows_at_once(batch) >= least
    return _is_heavy(batch) and _has_solo_form(batch.update) and fills_tile


def _best_width(batch: Batch, lane_bytes: int, trials: int) -> int:
    if batch.update.has_octets:
        return 1
    register = processors.current().register_lanes(batch.dtype)
    width = register * _registers(batch)
    if _is_heavy(batch):
        if trials <= register or width * lane_bytes > CACHE_BYTES:
            width = register
        if trials == 1 or (_suits_solo(batch) and _solo_is_quicker(batch, lane_bytes, trials)):
            width = 1
    return 1 if width * lane_bytes > MEMORY_BYTES else width


def _solo_is_quicker(batch: Batch, lane_bytes: int, trials: int) -> bool:
    """A solo kernel takes about as long over five trials as a register over eight.

    It gains on a register whose trials outgrow the caches or wait for each other, and in the end
    overtakes it.
    """
    register, update = processors.current().register_lanes(batch.dtype), batch.update
    if _learns_by_row(update):
        return trials <= min(register // 2, MOST_SOLO_FILTERS)
    if not update.heavy:  # fewer rows take as long as a whole wide tile
        trials = int(trials * max(WIDE_TILE / _rows_at_once(batch), 1))
    lanes_wait = update.probes_often and not _has_dear_turns(batch) and register == ACROSS
    if lanes_wait and register * lane_bytes > CACHE_BYTES:
        return True
    if register * lane_bytes > SLOWER_THAN_SOLO_BYTES and register <= ACROSS:
        return True
    if register * lane_bytes > SLOW_FRAME_BYTES:
        return trials < min(register, 1 + MOST_SOLO_TRIALS if update.gram else ACROSS)
    return trials <= min(register * 5 // 8, MOST_SOLO_GRAMS if update.gram else MOST_SOLO_TRIALS)


def _has_dear_turns(batch: Batch) -> bool:
    return batch.update.judge is not None and batch.turn_cost > 3


def _registers(batch: Batch) -> int:
    """A second register hides short loops' waits, but takes cache and keeps more lanes waiting."""
    update, shape = batch.update, batch.shape
    large = shape.n_weights > MANY_WEIGHTS and not _learns_by_row(update)
    return 1 if update.heavy or _has_dear_turns(batch) or large else 2
