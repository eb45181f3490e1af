"""From a mask to objects, zones and events. No I/O and no clock of its own."""
