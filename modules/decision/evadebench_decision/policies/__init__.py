"""Open shipped, ONNX and Python policies, and build each afresh for every run."""

from evadebench_decision.policies.loading import MODELS, LoadedPolicy, as_action, load_policy
from evadebench_decision.policies.network import Network

__all__ = ["MODELS", "LoadedPolicy", "Network", "as_action", "load_policy"]
