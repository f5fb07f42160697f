from evadebench_proto import bench_pb2 as _bench_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RunHeader(_message.Message):
    __slots__ = ("name", "setup", "modules", "opponent", "version", "pace")
    class ModulesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Member
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Member, _Mapping]] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    SETUP_FIELD_NUMBER: _ClassVar[int]
    MODULES_FIELD_NUMBER: _ClassVar[int]
    OPPONENT_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PACE_FIELD_NUMBER: _ClassVar[int]
    name: str
    setup: _bench_pb2.Setup
    modules: _containers.MessageMap[str, Member]
    opponent: str
    version: str
    pace: float
    def __init__(self, name: _Optional[str] = ..., setup: _Optional[_Union[_bench_pb2.Setup, _Mapping]] = ..., modules: _Optional[_Mapping[str, Member]] = ..., opponent: _Optional[str] = ..., version: _Optional[str] = ..., pace: _Optional[float] = ...) -> None: ...

class Member(_message.Message):
    __slots__ = ("host", "pid", "ready")
    HOST_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    host: str
    pid: int
    ready: _bench_pb2.Ready
    def __init__(self, host: _Optional[str] = ..., pid: _Optional[int] = ..., ready: _Optional[_Union[_bench_pb2.Ready, _Mapping]] = ...) -> None: ...

class TickReport(_message.Message):
    __slots__ = ("tick", "wall_s", "stale", "overrun", "events", "latency_s", "dropped_replies", "late", "late_s")
    class LatencySEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    TICK_FIELD_NUMBER: _ClassVar[int]
    WALL_S_FIELD_NUMBER: _ClassVar[int]
    STALE_FIELD_NUMBER: _ClassVar[int]
    OVERRUN_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    LATENCY_S_FIELD_NUMBER: _ClassVar[int]
    DROPPED_REPLIES_FIELD_NUMBER: _ClassVar[int]
    LATE_FIELD_NUMBER: _ClassVar[int]
    LATE_S_FIELD_NUMBER: _ClassVar[int]
    tick: int
    wall_s: float
    stale: bool
    overrun: bool
    events: _containers.RepeatedCompositeFieldContainer[FiredEvent]
    latency_s: _containers.ScalarMap[str, float]
    dropped_replies: int
    late: str
    late_s: float
    def __init__(self, tick: _Optional[int] = ..., wall_s: _Optional[float] = ..., stale: _Optional[bool] = ..., overrun: _Optional[bool] = ..., events: _Optional[_Iterable[_Union[FiredEvent, _Mapping]]] = ..., latency_s: _Optional[_Mapping[str, float]] = ..., dropped_replies: _Optional[int] = ..., late: _Optional[str] = ..., late_s: _Optional[float] = ...) -> None: ...

class FiredEvent(_message.Message):
    __slots__ = ("caption", "event_json", "by_operator")
    CAPTION_FIELD_NUMBER: _ClassVar[int]
    EVENT_JSON_FIELD_NUMBER: _ClassVar[int]
    BY_OPERATOR_FIELD_NUMBER: _ClassVar[int]
    caption: str
    event_json: str
    by_operator: bool
    def __init__(self, caption: _Optional[str] = ..., event_json: _Optional[str] = ..., by_operator: _Optional[bool] = ...) -> None: ...

class ConsoleMessage(_message.Message):
    __slots__ = ("watch", "news")
    WATCH_FIELD_NUMBER: _ClassVar[int]
    NEWS_FIELD_NUMBER: _ClassVar[int]
    watch: Watch
    news: News
    def __init__(self, watch: _Optional[_Union[Watch, _Mapping]] = ..., news: _Optional[_Union[News, _Mapping]] = ...) -> None: ...

class Watch(_message.Message):
    __slots__ = ("run", "since", "orders", "picture_tick", "unattended")
    RUN_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    ORDERS_FIELD_NUMBER: _ClassVar[int]
    PICTURE_TICK_FIELD_NUMBER: _ClassVar[int]
    UNATTENDED_FIELD_NUMBER: _ClassVar[int]
    run: str
    since: int
    orders: _containers.RepeatedCompositeFieldContainer[Order]
    picture_tick: int
    unattended: bool
    def __init__(self, run: _Optional[str] = ..., since: _Optional[int] = ..., orders: _Optional[_Iterable[_Union[Order, _Mapping]]] = ..., picture_tick: _Optional[int] = ..., unattended: _Optional[bool] = ...) -> None: ...

class Order(_message.Message):
    __slots__ = ("pause", "step", "pace", "stop", "event_json", "seek")
    PAUSE_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    PACE_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    EVENT_JSON_FIELD_NUMBER: _ClassVar[int]
    SEEK_FIELD_NUMBER: _ClassVar[int]
    pause: bool
    step: bool
    pace: float
    stop: bool
    event_json: str
    seek: int
    def __init__(self, pause: _Optional[bool] = ..., step: _Optional[bool] = ..., pace: _Optional[float] = ..., stop: _Optional[bool] = ..., event_json: _Optional[str] = ..., seek: _Optional[int] = ...) -> None: ...

class News(_message.Message):
    __slots__ = ("run", "header", "ticks", "frame", "recognition", "pixels", "paused", "pace", "may_control", "trouble", "result_json", "overruns", "lost_modules", "picture_tick", "present", "last_tick")
    class OverrunsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    RUN_FIELD_NUMBER: _ClassVar[int]
    HEADER_FIELD_NUMBER: _ClassVar[int]
    TICKS_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    RECOGNITION_FIELD_NUMBER: _ClassVar[int]
    PIXELS_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    PACE_FIELD_NUMBER: _ClassVar[int]
    MAY_CONTROL_FIELD_NUMBER: _ClassVar[int]
    TROUBLE_FIELD_NUMBER: _ClassVar[int]
    RESULT_JSON_FIELD_NUMBER: _ClassVar[int]
    OVERRUNS_FIELD_NUMBER: _ClassVar[int]
    LOST_MODULES_FIELD_NUMBER: _ClassVar[int]
    PICTURE_TICK_FIELD_NUMBER: _ClassVar[int]
    PRESENT_FIELD_NUMBER: _ClassVar[int]
    LAST_TICK_FIELD_NUMBER: _ClassVar[int]
    run: str
    header: RunHeader
    ticks: _containers.RepeatedCompositeFieldContainer[TickNews]
    frame: _bench_pb2.Frame
    recognition: _bench_pb2.Recognition
    pixels: bytes
    paused: bool
    pace: float
    may_control: bool
    trouble: str
    result_json: str
    overruns: _containers.ScalarMap[str, int]
    lost_modules: _containers.RepeatedScalarFieldContainer[str]
    picture_tick: int
    present: TickNews
    last_tick: int
    def __init__(self, run: _Optional[str] = ..., header: _Optional[_Union[RunHeader, _Mapping]] = ..., ticks: _Optional[_Iterable[_Union[TickNews, _Mapping]]] = ..., frame: _Optional[_Union[_bench_pb2.Frame, _Mapping]] = ..., recognition: _Optional[_Union[_bench_pb2.Recognition, _Mapping]] = ..., pixels: _Optional[bytes] = ..., paused: _Optional[bool] = ..., pace: _Optional[float] = ..., may_control: _Optional[bool] = ..., trouble: _Optional[str] = ..., result_json: _Optional[str] = ..., overruns: _Optional[_Mapping[str, int]] = ..., lost_modules: _Optional[_Iterable[str]] = ..., picture_tick: _Optional[int] = ..., present: _Optional[_Union[TickNews, _Mapping]] = ..., last_tick: _Optional[int] = ...) -> None: ...

class TickNews(_message.Message):
    __slots__ = ("world", "report")
    WORLD_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    world: _bench_pb2.WorldState
    report: TickReport
    def __init__(self, world: _Optional[_Union[_bench_pb2.WorldState, _Mapping]] = ..., report: _Optional[_Union[TickReport, _Mapping]] = ...) -> None: ...
