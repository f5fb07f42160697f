"""Pictures, videos and reports."""
