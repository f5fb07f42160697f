from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Protocol(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PROTOCOL_UNSET: _ClassVar[Protocol]
    PROTOCOL_VERSION: _ClassVar[Protocol]
PROTOCOL_UNSET: Protocol
PROTOCOL_VERSION: Protocol

class Envelope(_message.Message):
    __slots__ = ("request", "compute_s", "hello", "setup", "ready", "advance", "world", "frame", "recognition", "failure", "probe", "pixel_slot")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_S_FIELD_NUMBER: _ClassVar[int]
    HELLO_FIELD_NUMBER: _ClassVar[int]
    SETUP_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    ADVANCE_FIELD_NUMBER: _ClassVar[int]
    WORLD_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    RECOGNITION_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    PROBE_FIELD_NUMBER: _ClassVar[int]
    PIXEL_SLOT_FIELD_NUMBER: _ClassVar[int]
    request: int
    compute_s: float
    hello: Hello
    setup: Setup
    ready: Ready
    advance: Advance
    world: WorldState
    frame: Frame
    recognition: Recognition
    failure: Failure
    probe: Probe
    pixel_slot: int
    def __init__(self, request: _Optional[int] = ..., compute_s: _Optional[float] = ..., hello: _Optional[_Union[Hello, _Mapping]] = ..., setup: _Optional[_Union[Setup, _Mapping]] = ..., ready: _Optional[_Union[Ready, _Mapping]] = ..., advance: _Optional[_Union[Advance, _Mapping]] = ..., world: _Optional[_Union[WorldState, _Mapping]] = ..., frame: _Optional[_Union[Frame, _Mapping]] = ..., recognition: _Optional[_Union[Recognition, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., probe: _Optional[_Union[Probe, _Mapping]] = ..., pixel_slot: _Optional[int] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ("protocol", "role", "token", "host", "pid")
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    protocol: int
    role: str
    token: str
    host: str
    pid: int
    def __init__(self, protocol: _Optional[int] = ..., role: _Optional[str] = ..., token: _Optional[str] = ..., host: _Optional[str] = ..., pid: _Optional[int] = ...) -> None: ...

class Probe(_message.Message):
    __slots__ = ("payload", "protocol", "version")
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    payload: bytes
    protocol: int
    version: str
    def __init__(self, payload: _Optional[bytes] = ..., protocol: _Optional[int] = ..., version: _Optional[str] = ...) -> None: ...

class Setup(_message.Message):
    __slots__ = ("scenario_json", "seed", "latencies_s", "offer", "wants_return", "wants_steps")
    SCENARIO_JSON_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    LATENCIES_S_FIELD_NUMBER: _ClassVar[int]
    OFFER_FIELD_NUMBER: _ClassVar[int]
    WANTS_RETURN_FIELD_NUMBER: _ClassVar[int]
    WANTS_STEPS_FIELD_NUMBER: _ClassVar[int]
    scenario_json: str
    seed: int
    latencies_s: _containers.RepeatedScalarFieldContainer[float]
    offer: int
    wants_return: bool
    wants_steps: bool
    def __init__(self, scenario_json: _Optional[str] = ..., seed: _Optional[int] = ..., latencies_s: _Optional[_Iterable[float]] = ..., offer: _Optional[int] = ..., wants_return: _Optional[bool] = ..., wants_steps: _Optional[bool] = ...) -> None: ...

class Ready(_message.Message):
    __slots__ = ("model", "platform", "device", "layout", "version", "runtime", "decision_period", "counts_time")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    PLATFORM_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LAYOUT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RUNTIME_FIELD_NUMBER: _ClassVar[int]
    DECISION_PERIOD_FIELD_NUMBER: _ClassVar[int]
    COUNTS_TIME_FIELD_NUMBER: _ClassVar[int]
    model: Model
    platform: str
    device: str
    layout: Layout
    version: str
    runtime: str
    decision_period: float
    counts_time: bool
    def __init__(self, model: _Optional[_Union[Model, _Mapping]] = ..., platform: _Optional[str] = ..., device: _Optional[str] = ..., layout: _Optional[_Union[Layout, _Mapping]] = ..., version: _Optional[str] = ..., runtime: _Optional[str] = ..., decision_period: _Optional[float] = ..., counts_time: _Optional[bool] = ...) -> None: ...

class Model(_message.Message):
    __slots__ = ("name", "sha256", "imports_sha256")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    IMPORTS_SHA256_FIELD_NUMBER: _ClassVar[int]
    name: str
    sha256: str
    imports_sha256: str
    def __init__(self, name: _Optional[str] = ..., sha256: _Optional[str] = ..., imports_sha256: _Optional[str] = ...) -> None: ...

class Layout(_message.Message):
    __slots__ = ("views", "series")
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    SERIES_FIELD_NUMBER: _ClassVar[int]
    views: _containers.RepeatedCompositeFieldContainer[View]
    series: _containers.RepeatedCompositeFieldContainer[Series]
    def __init__(self, views: _Optional[_Iterable[_Union[View, _Mapping]]] = ..., series: _Optional[_Iterable[_Union[Series, _Mapping]]] = ...) -> None: ...

class View(_message.Message):
    __slots__ = ("title", "across", "up", "across_label", "up_label")
    TITLE_FIELD_NUMBER: _ClassVar[int]
    ACROSS_FIELD_NUMBER: _ClassVar[int]
    UP_FIELD_NUMBER: _ClassVar[int]
    ACROSS_LABEL_FIELD_NUMBER: _ClassVar[int]
    UP_LABEL_FIELD_NUMBER: _ClassVar[int]
    title: str
    across: int
    up: int
    across_label: str
    up_label: str
    def __init__(self, title: _Optional[str] = ..., across: _Optional[int] = ..., up: _Optional[int] = ..., across_label: _Optional[str] = ..., up_label: _Optional[str] = ...) -> None: ...

class Series(_message.Message):
    __slots__ = ("name", "label", "panel", "logarithmic")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    PANEL_FIELD_NUMBER: _ClassVar[int]
    LOGARITHMIC_FIELD_NUMBER: _ClassVar[int]
    name: str
    label: str
    panel: str
    logarithmic: bool
    def __init__(self, name: _Optional[str] = ..., label: _Optional[str] = ..., panel: _Optional[str] = ..., logarithmic: _Optional[bool] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("message", "bad_input")
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    BAD_INPUT_FIELD_NUMBER: _ClassVar[int]
    message: str
    bad_input: bool
    def __init__(self, message: _Optional[str] = ..., bad_input: _Optional[bool] = ...) -> None: ...

class Advance(_message.Message):
    __slots__ = ("until", "recognition", "commands")
    UNTIL_FIELD_NUMBER: _ClassVar[int]
    RECOGNITION_FIELD_NUMBER: _ClassVar[int]
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    until: int
    recognition: float
    commands: _containers.RepeatedCompositeFieldContainer[Command]
    def __init__(self, until: _Optional[int] = ..., recognition: _Optional[float] = ..., commands: _Optional[_Iterable[_Union[Command, _Mapping]]] = ...) -> None: ...

class Command(_message.Message):
    __slots__ = ("release", "turn_rate", "policy_in_control", "named")
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    TURN_RATE_FIELD_NUMBER: _ClassVar[int]
    POLICY_IN_CONTROL_FIELD_NUMBER: _ClassVar[int]
    NAMED_FIELD_NUMBER: _ClassVar[int]
    release: Vector
    turn_rate: float
    policy_in_control: bool
    named: NamedCommand
    def __init__(self, release: _Optional[_Union[Vector, _Mapping]] = ..., turn_rate: _Optional[float] = ..., policy_in_control: _Optional[bool] = ..., named: _Optional[_Union[NamedCommand, _Mapping]] = ...) -> None: ...

class NamedCommand(_message.Message):
    __slots__ = ("name", "value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: float
    def __init__(self, name: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...

class Vector(_message.Message):
    __slots__ = ("x", "y", "z")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    z: float
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ..., z: _Optional[float] = ...) -> None: ...

class Body(_message.Message):
    __slots__ = ("kind", "number", "position", "velocity", "bank", "age", "brightness", "chased")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    VELOCITY_FIELD_NUMBER: _ClassVar[int]
    BANK_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    BRIGHTNESS_FIELD_NUMBER: _ClassVar[int]
    CHASED_FIELD_NUMBER: _ClassVar[int]
    kind: str
    number: int
    position: Vector
    velocity: Vector
    bank: float
    age: float
    brightness: float
    chased: bool
    def __init__(self, kind: _Optional[str] = ..., number: _Optional[int] = ..., position: _Optional[_Union[Vector, _Mapping]] = ..., velocity: _Optional[_Union[Vector, _Mapping]] = ..., bank: _Optional[float] = ..., age: _Optional[float] = ..., brightness: _Optional[float] = ..., chased: _Optional[bool] = ...) -> None: ...

class WorldState(_message.Message):
    __slots__ = ("tick", "bodies", "boresight", "needs_recognition", "series", "policy_s", "ending", "charged_s", "missed_decisions", "step")
    TICK_FIELD_NUMBER: _ClassVar[int]
    BODIES_FIELD_NUMBER: _ClassVar[int]
    BORESIGHT_FIELD_NUMBER: _ClassVar[int]
    NEEDS_RECOGNITION_FIELD_NUMBER: _ClassVar[int]
    SERIES_FIELD_NUMBER: _ClassVar[int]
    POLICY_S_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    CHARGED_S_FIELD_NUMBER: _ClassVar[int]
    MISSED_DECISIONS_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    tick: int
    bodies: _containers.RepeatedCompositeFieldContainer[Body]
    boresight: Vector
    needs_recognition: bool
    series: _containers.RepeatedScalarFieldContainer[float]
    policy_s: _containers.RepeatedScalarFieldContainer[float]
    ending: Ending
    charged_s: _containers.RepeatedScalarFieldContainer[float]
    missed_decisions: int
    step: Step
    def __init__(self, tick: _Optional[int] = ..., bodies: _Optional[_Iterable[_Union[Body, _Mapping]]] = ..., boresight: _Optional[_Union[Vector, _Mapping]] = ..., needs_recognition: _Optional[bool] = ..., series: _Optional[_Iterable[float]] = ..., policy_s: _Optional[_Iterable[float]] = ..., ending: _Optional[_Union[Ending, _Mapping]] = ..., charged_s: _Optional[_Iterable[float]] = ..., missed_decisions: _Optional[int] = ..., step: _Optional[_Union[Step, _Mapping]] = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("observation", "reward", "action", "truth")
    OBSERVATION_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    TRUTH_FIELD_NUMBER: _ClassVar[int]
    observation: _containers.RepeatedScalarFieldContainer[float]
    reward: float
    action: _containers.RepeatedScalarFieldContainer[float]
    truth: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, observation: _Optional[_Iterable[float]] = ..., reward: _Optional[float] = ..., action: _Optional[_Iterable[float]] = ..., truth: _Optional[_Iterable[float]] = ...) -> None: ...

class Ending(_message.Message):
    __slots__ = ("outcome", "figures", "digest", "total_reward")
    class FiguresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    FIGURES_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    TOTAL_REWARD_FIELD_NUMBER: _ClassVar[int]
    outcome: str
    figures: _containers.ScalarMap[str, float]
    digest: str
    total_reward: float
    def __init__(self, outcome: _Optional[str] = ..., figures: _Optional[_Mapping[str, float]] = ..., digest: _Optional[str] = ..., total_reward: _Optional[float] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ("tick", "width", "height", "black_counts", "white_counts")
    TICK_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    BLACK_COUNTS_FIELD_NUMBER: _ClassVar[int]
    WHITE_COUNTS_FIELD_NUMBER: _ClassVar[int]
    tick: int
    width: int
    height: int
    black_counts: float
    white_counts: float
    def __init__(self, tick: _Optional[int] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., black_counts: _Optional[float] = ..., white_counts: _Optional[float] = ...) -> None: ...

class Box(_message.Message):
    __slots__ = ("kind", "score", "left", "top", "right", "bottom")
    KIND_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    BOTTOM_FIELD_NUMBER: _ClassVar[int]
    kind: str
    score: float
    left: float
    top: float
    right: float
    bottom: float
    def __init__(self, kind: _Optional[str] = ..., score: _Optional[float] = ..., left: _Optional[float] = ..., top: _Optional[float] = ..., right: _Optional[float] = ..., bottom: _Optional[float] = ...) -> None: ...

class Recognition(_message.Message):
    __slots__ = ("tick", "probability", "boxes")
    TICK_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    BOXES_FIELD_NUMBER: _ClassVar[int]
    tick: int
    probability: float
    boxes: _containers.RepeatedCompositeFieldContainer[Box]
    def __init__(self, tick: _Optional[int] = ..., probability: _Optional[float] = ..., boxes: _Optional[_Iterable[_Union[Box, _Mapping]]] = ...) -> None: ...
