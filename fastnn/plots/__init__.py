"""Figures and pages, drawn from the results of `fastnn.analysis`."""
