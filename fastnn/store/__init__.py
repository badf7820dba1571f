"""Where results are kept: in memory or in the HDF5 sweep file, and how they are read back."""

from fastnn.store.files import DamagedFile
from fastnn.store.layout import FORMAT_VERSION
from fastnn.store.sweep import SweepData
from fastnn.store.trajectories import Trajectory

__all__ = ["FORMAT_VERSION", "DamagedFile", "SweepData", "Trajectory"]
