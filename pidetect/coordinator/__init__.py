"""The other end of the wire: many cameras in one live view and one history."""
