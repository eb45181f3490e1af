"""Reads the history: events, episodes, what their objects did, and counts over a period."""
