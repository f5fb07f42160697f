"""Commands that show and check recordings."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from evadebench.cli import options
from evadebench.cli.options import EXPECTATION_FAILED, results
from evadebench_configs.support.errors import InputError

RecordingArgument = Annotated[Path, Argument(help="A recording, from `run --record`.")]


def replay(
    file: RecordingArgument,
    verify: Annotated[
        bool, Option("--verify", help="Fly it again, and name the first difference.")
    ] = False,
    live: Annotated[
        str | None, Option(metavar="MODULE", help="Run one real module on it, in open loop.")
    ] = None,
    policy: options.Policy = None,
    detector: options.Detector = None,
    device: options.Device = "auto",
    pace: options.Pace = None,
    listen: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Let consoles watch; with --live, wait for that module."),
    ] = None,
    keys: options.Keys = None,
    json: options.Json = False,
) -> None:
    """Play a recording back, verify it, or try a module on it."""
    from evadebench.links.local import Models
    from evadebench.links.placement import Placement
    from evadebench.progress import progress_bar, tell
    from evadebench.recording.reader import Reader
    from evadebench.replay import replaying

    if verify and (live or listen):
        raise InputError("--verify flies every module here, so it takes no --live and no --listen.")
    if policy and not verify and live != "decision":
        raise InputError("--policy needs --verify, or --live decision.")
    if detector and not verify and live != "detector":
        raise InputError("--detector needs --verify, or --live detector.")
    models = Models(policy, detector, device)
    placement = Placement(listen, (), keys)
    comparison = None
    with Reader(file) as reader:
        if verify:
            comparison = replaying.verify(reader, models)
        elif live:
            comparison = replaying.try_live(reader, live, models, placement)
            placement = Placement()  # Its address was for the live module, and not for consoles.
        shows_bar = bool(pace or listen) and not (json or comparison)
        with progress_bar("Replay", shown=shows_bar) as report:
            result = replaying.play(reader, pace, placement, report)
    if json:
        values = result.to_dict()
        if comparison:
            values["comparison"] = vars(comparison)
        results.json(values)
    else:
        results.run(result)
    for note in result.notes:
        tell(note)
    if not comparison:
        return
    failed = verify and comparison.first is not None
    description = "\n".join(comparison.describe())
    if json or failed:
        tell(description)
    else:
        results.lines(description)
    if failed:
        raise Exit(EXPECTATION_FAILED)


def export(
    file: RecordingArgument,
    out: Annotated[Path, Argument(help="A .csv, .mp4 or .png file.")],
    size: Annotated[
        str | None, Option(metavar="WxH", help="Of a video, in pixels. Default: 1280x720.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Write a recording as a table, a video or a picture."""
    from evadebench.progress import progress_bar, tell
    from evadebench.recording.loading import load
    from evadebench.replay import exporting
    from evadebench_configs.support.outputs import claim

    is_video = out.suffix.lower() == ".mp4"
    if size is not None and not is_video:
        raise InputError("--size is for a video, which is an .mp4 file.")
    pixels = exporting.VIDEO_SIZE if size is None else exporting.parse_size(size)
    with (
        load(file) as recording,
        claim(out, force, exporting.SUFFIXES, [file]) as path,
        progress_bar("Export", shown=is_video) as report,
    ):
        exporting.export(recording, path, report, pixels)
        shortcomings = exporting.shortcomings(recording, out)
    for line in shortcomings:
        tell(line)
    results.lines(f"Saved {out}")


def console(
    path: Annotated[
        Path | None, Argument(help="A recording, or the folder of a campaign or a suite.")
    ] = None,
    connect: options.Connect = None,
    keys: options.Keys = None,
    screenshot: Annotated[
        Path | None, Option(metavar="PNG", help="Save the window at the end, and exit.")
    ] = None,
    lab: options.Lab = None,
    policy: Annotated[
        list[str] | None, Option(metavar="P", help="Your FILE.onnx or FILE.py:NAME, to fly with.")
    ] = None,
    detector: options.Detector = None,
    present: Annotated[bool, Option("--present", help="Begin with large text.")] = False,
    force: options.Force = False,
) -> None:
    """Start, watch or replay runs in a window."""
    from evadebench.console.display import require_display
    from evadebench_configs.support.outputs import claim
    from evadebench_proto.host import take_token

    if path and connect:
        raise InputError("Give a recording or a folder, or --connect, not both.")
    if screenshot and not (path or connect):
        raise InputError("--screenshot needs a recording, a folder or --connect.")
    if lab:
        from evadebench.links.placement import read_lab

        read_lab(lab)
    token = take_token()
    with ExitStack() as stack:
        if screenshot:
            stack.enter_context(claim(screenshot, force, (".png",), [path] if path else []))
        require_display()
        from evadebench.console.application import Options, show

        show(Options(path, connect, keys, token, screenshot, lab, policy or (), detector, present))
