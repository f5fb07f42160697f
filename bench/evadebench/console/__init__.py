"""The console's window, and the bench's side of it."""
