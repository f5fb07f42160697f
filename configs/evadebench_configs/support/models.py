"""Model files: their bytes, their hash, and the one way that they are opened."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from evadebench_configs.support.errors import InputError, printable, suggest
from evadebench_configs.support.onnx_files import embed_weights

MAX_MODEL_BYTES = 500_000_000
DEVICES = ("auto", "cpu", "cuda")
_CUDA = "CUDAExecutionProvider"


@dataclass(frozen=True)
class ModelFile:
    """A model's bytes, read once, so that the hash that is reported is of what really ran."""

    name: str
    data: bytes = field(repr=False)  # with any weights that lay in other files
    paths: tuple[Path, ...] = ()  # the file, and then those others
    sha256: str = ""  # of all those files' bytes, one after another, in hexadecimal

    @property
    def first_sha256(self) -> str:
        """The hash of the first file alone, which is all that a campaign of format 1 holds."""
        return hashlib.sha256(self.paths[0].read_bytes()).hexdigest()

    def __post_init__(self) -> None:
        if not self.sha256:
            object.__setattr__(self, "sha256", hashlib.sha256(self.data).hexdigest())

    @classmethod
    def read(cls, path: str | os.PathLike[str], name: str | None = None) -> Self:
        """Read a file, and any ONNX weights beside it.

        Args:
            path: Of the file.
            name: What results and errors call it; by default, its file's name.
        """
        file = Path(path)
        paths: list[Path] = []
        digest = hashlib.sha256()

        def take(part: Path) -> bytes:
            paths.append(part)
            data = _read_last(paths)
            digest.update(data)
            return data

        def take_beside(location: str) -> bytes:
            if Path(location).is_absolute() or ".." in Path(location).parts:
                raise ValueError(f"{location} is outside the model's folder")
            return take(file.parent / location)

        data = take(file)
        if file.suffix.lower() not in (".py", ".json"):
            try:
                data = embed_weights(data, take_beside)
            except ValueError as error:
                raise InputError(f"{file}: its weights cannot be read: {error}.") from None
        return cls(name or printable(file.name), data, tuple(paths), digest.hexdigest())


def _read_last(paths: Sequence[Path]) -> bytes:
    """Read the last of a model's files, unless together they are too large."""
    file = paths[-1]
    try:
        if sum(path.stat().st_size for path in paths) > MAX_MODEL_BYTES:
            raise InputError(f"{paths[0]}: is over the limit of {MAX_MODEL_BYTES // 10**6} MB.")
        if not file.is_file():
            raise InputError(f"{file}: is no plain file.")
        return file.read_bytes()
    except OSError as error:
        message = f"{file}: cannot be read: {error.strerror}."
        if len(paths) > 1:
            message += f" It holds the weights of {paths[0].name}."
        raise InputError(message) from None


def _onnxruntime() -> Any:
    """Import it late, since a run of a script needs none."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def this_runtime() -> str:
    """Name the library that runs models. Another version of it gives other last digits."""
    return f"onnxruntime {_onnxruntime().__version__}"


def seed_next_session(seed: int) -> None:
    """Give a `seed` to the sampling operators of the sessions that are opened from now on."""
    _onnxruntime().set_seed(seed)


def check_device(device: str) -> None:
    """Refuse a `device` that is none of DEVICES."""
    if device not in DEVICES:
        raise InputError(f'There is no device "{device}". {suggest(device, DEVICES)}')


def open_session(
    model: ModelFile, sizes: Mapping[str, int] | None = None, device: str = "cpu"
) -> Any:
    """Return an onnxruntime session. It has one thread: more would spin, and starve other modules.

    Args:
        model: What it runs.
        sizes: The size to fix each of the model's free dimensions at, by name.
        device: One of DEVICES. "auto" is a GPU if one works, and otherwise the CPU.
    """
    onnxruntime = _onnxruntime()
    check_device(device)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 4  # fatal errors only
    for name, size in (sizes or {}).items():
        options.add_free_dimension_override_by_name(name, size)
    providers = ["CPUExecutionProvider"]
    if device != "cpu" and _CUDA in onnxruntime.get_available_providers():
        providers.insert(0, _CUDA)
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
    """Return where a `session` really runs: "cuda" or "cpu"."""
    return "cuda" if _CUDA in session.get_providers() else "cpu"


def bind_arrays(session: Any, input_name: str, given: Any, output_name: str, result: Any) -> Any:
    """Return a binding by which a session reads one array and writes another, in place.

    Args:
        session: On the CPU.
        input_name: Of the model's input.
        given: The contiguous array for that. The caller keeps it alive.
        output_name: Of the model's output.
        result: Likewise, the array for that.
    """
    as_value = _onnxruntime().OrtValue.ortvalue_from_numpy
    binding = session.io_binding()
    binding.bind_ortvalue_input(input_name, as_value(given))
    binding.bind_ortvalue_output(output_name, as_value(result))
    return binding
