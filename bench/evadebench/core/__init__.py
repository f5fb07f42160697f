"""One run: its clock and loop, the relay between modules, scripted events, and its result."""
