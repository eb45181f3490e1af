"""Everything that a camera publishes to the broker, and takes from it."""
