"""The control socket: how commands typed over SSH reach a running daemon."""
