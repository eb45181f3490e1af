"""Makes the weights of `auto`'s network. It is not installed; `make train` runs it."""
