"""An experiment: options checked, defaults filled in, and grids laid out as configurations."""

from fastnn.experiment.build import build, prepare
from fastnn.experiment.configurations import Configuration
from fastnn.experiment.experiment import Experiment
from fastnn.experiment.options import SweepOptions
from fastnn.experiment.running import replay, run

__all__ = ["Configuration", "Experiment", "SweepOptions", "build", "prepare", "replay", "run"]
