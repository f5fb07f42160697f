"""What each dock of the window shows."""
