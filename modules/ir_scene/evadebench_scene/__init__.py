"""The infrared scene module: poses in, a sensor's picture out. Every number is notional."""
