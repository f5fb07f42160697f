"""Timings. `make bench` runs the rows that have a peer; docs/speed.md lists the other scripts."""
