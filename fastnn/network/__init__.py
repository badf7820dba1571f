"""Fully connected networks: their shape, and the forward and backward passes in lanes."""

from fastnn.network.shape import ACTIVATIONS, OUTPUT_ACTIVATIONS, Network, Shape

__all__ = ["ACTIVATIONS", "OUTPUT_ACTIVATIONS", "Network", "Shape"]
