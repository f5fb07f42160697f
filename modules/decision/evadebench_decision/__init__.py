"""The decision module: the engagements, their policies and the learners.

Importing this registers the environments with Gymnasium.
"""

import gymnasium

for _name in ("Flares", "Orbit"):
    gymnasium.register(
        f"evadebench/{_name}-v0",
        entry_point=f"evadebench_decision.environments:{_name}Env",
        vector_entry_point=f"evadebench_decision.environments:{_name}VectorEnv",
    )
