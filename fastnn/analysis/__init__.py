"""What a sweep shows: statistics, trajectories and surfaces, as arrays.

Import from the modules. Every sweep ends with `summary`, so nothing heavy is loaded here.
"""
