"""Model files: their bytes, their hash, and the one way that they are opened."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from evadebench_configs.errors import InputError, suggest

MAX_MODEL_BYTES = 500_000_000
DEVICES = ("auto", "cpu", "cuda")
_CUDA = "CUDAExecutionProvider"


@dataclass(frozen=True)
class ModelFile:
    """A model's bytes, read once, so that the hash that is reported is of what really ran."""

    name: str
    data: bytes = field(repr=False)

    @classmethod
    def read(cls, path: str | os.PathLike[str], name: str | None = None) -> Self:
        """Read a file. It goes by its file name unless given another."""
        file = Path(path)
        try:
            if file.stat().st_size > MAX_MODEL_BYTES:
                raise InputError(f"{file}: is over the limit of {MAX_MODEL_BYTES // 10**6} MB.")
            return cls(name or file.name, file.read_bytes())
        except OSError as error:
            raise InputError(f"{file}: cannot be read: {error.strerror}.") from None

    @cached_property
    def sha256(self) -> str:
        """The hash of the bytes, in hexadecimal."""
        return hashlib.sha256(self.data).hexdigest()


def check_device(device: str) -> None:
    """Refuse a name that is none of DEVICES."""
    if device not in DEVICES:
        raise InputError(f'There is no device "{device}". {suggest(device, DEVICES)}')


def open_session(
    model: ModelFile, sizes: Mapping[str, int] | None = None, device: str = "cpu"
) -> Any:
    """Return an onnxruntime session, with any free dimensions fixed by name.

    It has one thread: more would spin, and starve the other modules.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    check_device(device)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    for name, size in (sizes or {}).items():
        options.add_free_dimension_override_by_name(name, size)
    offered = device != "cpu" and _CUDA in onnxruntime.get_available_providers()
    providers = [_CUDA] * offered + ["CPUExecutionProvider"]
    try:
        session = onnxruntime.InferenceSession(model.data, options, providers, enable_fallback=0)
    except Exception as error:  # onnxruntime's errors share no narrower base.
        reason = str(error).rpartition(" : ")[2].strip()
        raise InputError(f"{model.name}: is not an ONNX model that can be run: {reason}") from None
    if device == "cuda" and device_of(session) != "cuda":
        raise InputError(
            "onnxruntime has no working CUDA here. It needs a GPU, and: "
            "pip uninstall onnxruntime && pip install onnxruntime-gpu"
        )
    return session


def device_of(session: Any) -> str:
    """Return where a session really runs."""
    return "cuda" if _CUDA in session.get_providers() else "cpu"
