"""Work on recordings: replay, scoring and tuning."""
