"""The operator console: one window on a live run or a recording."""
