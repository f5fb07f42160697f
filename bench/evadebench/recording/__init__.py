"""MCAP recordings: writing, reading, replaying, comparing and exporting."""
