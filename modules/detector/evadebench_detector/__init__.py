"""The detector module: a slim YOLOv5 that sees pixels only."""
