"""Learners, in torch. Nothing that only runs a policy imports this package."""
