"""`evadebench score`: policies on a suite of tasks, each summed to one number."""
