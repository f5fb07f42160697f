"""The decision module: the engagements, their policies and the learners.

Importing this registers the environments with Gymnasium.
"""

from evadebench_decision.registration import register_environments

register_environments()
