"""All of the project's LLVM, and the only package that imports Numba."""
