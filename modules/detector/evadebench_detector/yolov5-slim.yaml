# YOLOv5's layout (C3 blocks, SPPF, a feature pyramid, ultralytics' anchor-free head), cut down for
# one-channel frames on a CPU. Channel counts are multiples of 16, which onnxruntime's blocked
# kernels need; leaky ReLU fuses into them, where SiLU does not.
nc: 3
channels: 1
reg_max: 1
activation: nn.LeakyReLU(0.1)

backbone:
  - [-1, 1, Conv, [16, 6, 4, 1]] # 0: stride 4
  - [-1, 1, Conv, [32, 3, 2]] # 1: stride 8
  - [-1, 1, C3, [32]]
  - [-1, 1, Conv, [64, 3, 2]] # 3: stride 16
  - [-1, 1, C3, [64]]
  - [-1, 1, Conv, [64, 3, 2]] # 5: stride 32
  - [-1, 1, C3, [64]]
  - [-1, 1, SPPF, [64, 5]]

head:
  - [-1, 1, nn.Upsample, [None, 2, "nearest"]]
  - [[-1, 4], 1, Concat, [1]]
  - [-1, 1, C3, [32, False]] # 10: stride 16
  - [-1, 1, nn.Upsample, [None, 2, "nearest"]]
  - [[-1, 2], 1, Concat, [1]]
  - [-1, 1, C3, [32, False]] # 13: stride 8
  - [[13, 10], 1, Detect, [nc]]
