"""How the bench reaches its modules: by a call, or over ZeroMQ."""
