"""Which fastnn this is, and where it was loaded."""

import os

__version__ = "0.3.0"

NUMERICS_VERSION = 4
"""Raised whenever a change alters the bits of any result."""
COMPUTED_VERSIONS = (2, 3, 4)
"""Those that stored sweeps can be replayed and resumed in.

Before 4, a large filter adds up its products in the order of a small one. Version 2 does not scale
Nguyen and Widrow's weights, records the validation SSE under softmax, and lets a loss grow for as
long as it is finite.
"""

FIRST_PROCESS = os.getpid()
"""The one that imported fastnn. Any other is a forked child."""
