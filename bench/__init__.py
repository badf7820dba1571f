"""Timings of fastnn beside its peers. Run `python -m bench --help`."""
