"""The bench's side of its consoles. Nothing here needs Qt."""
