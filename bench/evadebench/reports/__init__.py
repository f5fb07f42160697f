"""Self-contained HTML reports, whose figures are also saved for use in a paper."""
