"""Frames in: the Pi camera, USB cameras, network streams, recordings and the mock."""
