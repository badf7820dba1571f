"""Fully connected networks: their shape, and the forward and backward passes in lanes."""

from fastnn.network.activations import ACTIVATIONS, HIDDEN_ACTIVATIONS
from fastnn.network.shape import Network, Shape

__all__ = ["ACTIVATIONS", "HIDDEN_ACTIVATIONS", "Network", "Shape"]
