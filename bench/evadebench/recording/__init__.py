"""Write a run to an MCAP file, and read it back."""
