"""Every loss, and the kernel function that picks one by its position here."""

from fastnn.lanes.functions import switch
from fastnn.network.losses import cross_entropy, squared
from fastnn.network.losses.definition import Loss

__all__ = ["LOSSES", "Loss", "add_tile"]

LOSSES = (squared.LOSS, cross_entropy.LOSS)

add_tile = switch([loss.add_tile for loss in LOSSES])
