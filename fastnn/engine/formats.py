"""How a CPU holds a batch's trials. Every choice gives the same bits, so only speed decides."""

from fastnn.engine.batch import Batch
from fastnn.lanes import processors
from fastnn.lanes.solo import ACROSS, WIDE_TILE
from fastnn.lanes.structs import Format
from fastnn.rules.definition import MiniBatchUpdate, Update

# Below this many multiplications a pass, a kernel for few trials saves less time than it takes to
# compile.
HEAVY_PASS = 15_000
MANY_WEIGHTS, MANY_ROWS, LARGE_GRAM = 100, 1000, 600
# Four of AVX-512's registers share out a tiny network's bookkeeping. That saves an eighth, which
# is worth another kernel only on many trials.
WIDEST, WIDEST_WEIGHTS, WIDEST_TRIALS = 32, 25, 30_000
CACHE_BYTES = 1 << 20
SLOW_FRAME_BYTES, SLOWER_THAN_SOLO_BYTES = 6 << 20, 20 << 20
MEMORY_BYTES = 4 << 30
MOST_SOLO_TRIALS, MOST_SOLO_FILTERS, MOST_SOLO_GRAMS, MOST_SOLO_ONLINE = 5, 3, 2, 2


def best_format(batch: Batch, lane_bytes: int, trials: int, width: int | None = None) -> Format:
    """For a thread that has so many trials to run."""
    width = width or _best_width(batch, lane_bytes, trials)
    return Format(batch.dtype, width, width, is_solo=width == 1 and _suits_solo(batch))


def possible_formats(update: Update, dtype: str) -> list[Format]:
    """All that `best_format` may choose."""
    solo = [Format(dtype, 1, 1, is_solo=True)] * (not update.has_own_passes)
    return [Format(dtype, width, width) for width in _widths(update, dtype)] + solo


def _widths(update: Update, dtype: str) -> list[int]:
    register = processors.current().register_lanes(dtype)
    if update.heavy:
        return [1] if update.has_octets else [1, register]
    has_widest = (register, dtype) == (ACROSS, "float64") and not update.probes_often
    return [1, register, 2 * register] + [WIDEST] * has_widest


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
    return _is_heavy(batch) and fills_tile and not batch.update.has_own_passes


def _best_width(batch: Batch, lane_bytes: int, trials: int) -> int:
    if batch.update.has_octets:
        return 1
    register = processors.current().register_lanes(batch.dtype)
    width = register * _registers(batch)
    is_long_and_tiny = trials >= WIDEST_TRIALS and batch.shape.n_weights <= WIDEST_WEIGHTS
    if is_long_and_tiny and WIDEST in _widths(batch.update, batch.dtype) and width > register:
        width = WIDEST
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
        online = 1 if batch.rule.plugin_digest else MOST_SOLO_ONLINE
        return trials <= min(register // 2, MOST_SOLO_FILTERS if update.heavy else online)
    if not update.heavy:  # fewer rows take as long as a whole wide tile
        trials = int(trials * max(WIDE_TILE / _rows_at_once(batch), 1))
    frame = register * lane_bytes if _fills_solo_lanes(batch) else 0
    lanes_wait = update.probes_often and not _has_dear_turns(batch) and register == ACROSS
    # Forming a Gram matrix takes only half the lanes, and only a large one hides that.
    may_overtake = register <= ACROSS and not (update.gram and batch.shape.n_rows < LARGE_GRAM)
    if may_overtake and frame > (CACHE_BYTES if lanes_wait else SLOWER_THAN_SOLO_BYTES):
        return True
    if frame > SLOW_FRAME_BYTES:
        return trials < min(register, 1 + MOST_SOLO_TRIALS if update.gram else ACROSS)
    return trials <= min(register * 5 // 8, MOST_SOLO_GRAMS if update.gram else MOST_SOLO_TRIALS)


def _fills_solo_lanes(batch: Batch) -> bool:
    """Whether loops that take one weight at a time are known to be a small part of an epoch."""
    update, rule = batch.update, batch.rule
    least_rows = WIDE_TILE if isinstance(update, MiniBatchUpdate) else MANY_ROWS
    is_wide = rule.has_matrix or update.probes_often or _rows_at_once(batch) >= least_rows
    return is_wide and not rule.plugin_digest


def _has_dear_turns(batch: Batch) -> bool:
    return batch.update.judge is not None and batch.turn_cost > 3


def _registers(batch: Batch) -> int:
    """A second register hides short loops' waits, but takes cache and keeps more lanes waiting."""
    update, shape = batch.update, batch.shape
    large = shape.n_weights > MANY_WEIGHTS and not _learns_by_row(update)
    return 1 if update.heavy or _has_dear_turns(batch) or large else 2
