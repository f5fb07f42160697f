"""Monte Carlo campaigns: scenarios x sweep points x policies x seeds."""
