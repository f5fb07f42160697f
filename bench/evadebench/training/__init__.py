"""`evadebench train`: the folder of a training, and the work that needs several modules."""
