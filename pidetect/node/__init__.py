"""The daemon: frames in, messages out, and everything that keeps that going unattended."""
