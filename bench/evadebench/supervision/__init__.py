"""Run policies in a process of their own, so that one that hangs or dies can be named."""
