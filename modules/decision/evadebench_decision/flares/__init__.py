"""The bait paper's engagement: an aircraft that drops flares, and a missile."""
