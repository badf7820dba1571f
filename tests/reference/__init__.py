"""Slow, obvious NumPy versions of the mathematics. Nothing here imports fastnn."""

from tests.reference.network import Net
from tests.reference.rules import REFERENCES
from tests.reference.search import v_search

__all__ = ["REFERENCES", "Net", "v_search"]
