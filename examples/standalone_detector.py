"""A detector module written from docs/protocol.md and bench.proto. It imports nothing of ours.

python -m grpc_tools.protoc -I proto/evadebench_proto --python_out=. bench.proto
PYTHONPATH=. python examples/standalone_detector.py HOST:PORT KEYS
"""

import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import bench_pb2 as protocol
import numpy as np
import zmq

address = sys.argv[1]
keys = Path(sys.argv[2])
link = zmq.Context().socket(zmq.DEALER)
link.curve_secretkey = (keys / "detector.secret").read_bytes().strip()
link.curve_publickey = zmq.curve_public((keys / "detector.secret").read_bytes().strip())
link.curve_serverkey = (keys / "bench.public").read_bytes().strip()
link.immediate = True
link.sndtimeo = 200
link.connect(f"tcp://{address}")


def send(envelope):
    with suppress(zmq.Again):  # There is no bench just now.
        link.send(envelope.SerializeToString())


def recognise(frame, pixels):
    """Believe in the aircraft the less, the more of the picture is white."""
    image = np.frombuffer(pixels, np.uint8).reshape(frame.height, frame.width)
    return protocol.Recognition(tick=frame.tick, probability=1 / (1 + (image == 255).sum() / 100))


hello = protocol.Hello(
    protocol=protocol.PROTOCOL_VERSION, role="detector", host=socket.gethostname(), pid=os.getpid()
)
while True:
    if not link.poll(200):
        send(protocol.Envelope(hello=hello))
        continue
    header, *pixels = link.recv_multipart()
    started = time.perf_counter()
    request = protocol.Envelope.FromString(header)
    reply = protocol.Envelope(request=request.request)
    match request.WhichOneof("body"):
        case "failure" if request.failure.message != "that role is taken.":
            sys.exit(f"The bench refused: {request.failure.message}")
        case "setup":
            reply.ready.model.name = "white-counter"
        case "frame":
            reply.recognition.CopyFrom(recognise(request.frame, pixels[0]))
        case _:
            continue
    reply.compute_s = time.perf_counter() - started
    send(reply)
