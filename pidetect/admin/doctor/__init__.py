"""The checks of `pidetect doctor`."""
