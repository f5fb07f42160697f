"""Work that needs several modules: training, calibration, and the reproduction of the papers."""
