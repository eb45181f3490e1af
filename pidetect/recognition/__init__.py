"""Recognises an object again: cameras extract views of it, and the coordinator matches them."""
