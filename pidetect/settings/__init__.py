"""The settings: their schema, where their values come from, and how they are checked."""
