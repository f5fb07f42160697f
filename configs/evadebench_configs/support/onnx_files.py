"""Look inside an ONNX file: for weights beside it, and for operators that sample or loop."""

from collections.abc import Callable, Iterable, Iterator

from google.protobuf.message import DecodeError

from evadebench_configs.support.onnx_parts_pb2 import Graph, Model, Node, Tensor

_EXTERNAL = 1
_SAMPLING = ("Random", "Multinomial", "Bernoulli", "Dropout")  # how such operators' names begin


def _parse(data: bytes) -> Model:
    try:
        return Model.FromString(data)
    except DecodeError:
        return Model()  # onnxruntime says what is wrong with it.


def _inner_graphs(nodes: Iterable[Node]) -> Iterator[Graph]:
    """Yield the bodies of branches and loops, at any depth."""
    for node in nodes:
        for attribute in node.attributes:
            for graph in (attribute.graph, *attribute.graphs):
                yield graph
                yield from _inner_graphs(graph.nodes)


def _contents(model: Model) -> tuple[list[Node], list[Tensor]]:
    """Return every node and every tensor of a model."""
    nodes = list(model.graph.nodes)
    for function in model.functions:
        nodes += function.nodes
    tensors = list(model.graph.initializers)
    for graph in list(_inner_graphs(nodes)):
        nodes += graph.nodes
        tensors += graph.initializers
    for node in nodes:
        for attribute in node.attributes:
            tensors += (attribute.tensor, *attribute.tensors)
    return nodes, tensors


def embed_weights(data: bytes, read: Callable[[str], bytes]) -> bytes:
    """Return a model with all its weights inside it. Raise ValueError if some are cut short.

    Args:
        data: The bytes of the `.onnx` file.
        read: Returns the bytes of a file that the model names.
    """
    model = _parse(data)
    _, tensors = _contents(model)
    outside = [tensor for tensor in tensors if tensor.data_location == _EXTERNAL]
    if not outside:
        return data
    files: dict[str, bytes] = {}
    unclaimed = 0  # [bytes]; tensors that overlap must not multiply a small file
    for tensor in outside:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location = entries.get("location", "")
        if location not in files:
            files[location] = read(location)
            unclaimed += len(files[location])
        offset = int(entries.get("offset", 0))
        length = int(entries.get("length", len(files[location]) - offset))
        tensor.raw_data = files[location][offset : offset + length]
        unclaimed -= length
        if offset + length > len(files[location]) or unclaimed < 0:
            raise ValueError(f"{location} is shorter than the weights that it should hold")
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return model.SerializeToString()


def samples(data: bytes) -> bool:
    """Return whether the model whose file holds this `data` draws random numbers."""
    nodes, _ = _contents(_parse(data))
    return any(node.operator.startswith(_SAMPLING) for node in nodes)


def loops(data: bytes) -> bool:
    """Return whether the model whose file holds this `data` has a loop, which might never end."""
    nodes, _ = _contents(_parse(data))
    return any(node.operator == "Loop" for node in nodes)
