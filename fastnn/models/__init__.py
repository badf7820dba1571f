"""Trained networks taken from a sweep: choosing them, applying them and exporting them."""

from fastnn.models.prediction import Model, model, predict

__all__ = ["Model", "model", "predict"]
