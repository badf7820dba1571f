"""Matrix kernels: symmetric storage, elimination, and a network's `J'J` and `JJ'`.

Nothing here knows of trials. Rules reach it through `rules.symmetric` and `rules.least_squares`.
"""
