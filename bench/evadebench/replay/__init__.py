"""What can be done with a recording: play it, verify it, try a module on it, export it."""
