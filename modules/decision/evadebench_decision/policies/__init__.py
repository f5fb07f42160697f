"""Open shipped, ONNX and Python policies, and build each afresh for every run."""
