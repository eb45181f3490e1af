"""The compiled kernels, built from cython_ext/."""
