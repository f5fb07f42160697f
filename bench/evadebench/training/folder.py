"""A training's folder: whose files it holds, and whether they are of the training that is asked.

`training.json` is written before any other file, and says which training the folder is for.
`card.json` is written last, and says so again. Only these two show a file to be a training's own.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evadebench_configs.loader import Document
from evadebench_configs.scenario import Scenario
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import ModelFile
from evadebench_configs.support.outputs import claim_folder, write_text
from evadebench_decision.recipes import EDITIONS, validate_recipe
from evadebench_decision.registry import find_engagement
from evadebench_decision.scenarios import scenario_from_json

Record = dict[str, Any]  # what `training.json` holds, and what a card begins with

CARD_FORMAT = 1
MARKER = "training.json"
CARD = "card.json"
FRAMES_DIGEST = "frames/frames.sha256"
REWARD_HASHES = ("reward_sha256", "reward_neighbours_sha256")  # in a record, of a user's own reward

_OPENING = b'{\n "format": 1,\n "recipe": '  # Both files begin so, which tells a cut one.
_REMARKS = ("description", "policy", "expect")  # keys that no training reads
_MODELS = {"yolo": "detector.onnx", "fit": "fitted.json", "tune": "scripts.json"}


def model_name(record: Record) -> str:
    """Return the name of the file that the training with this `record` makes."""
    return _MODELS.get(record["settings"]["method"], "policy.onnx")


def _outputs(record: Record) -> list[str]:
    """Return globs of exactly the files that a training writes, other than its two records."""
    model = model_name(record)
    if model == "policy.onnx":
        return [model, "checkpoint.pt", "tensorboard/events.out.tfevents.*.evadebench"]
    if model == "detector.onnx":
        from evadebench_scene.dataset import OUTPUTS

        return [
            model,
            FRAMES_DIGEST,
            *(f"frames/{pattern}" for pattern in OUTPUTS),
            *(f"yolo/{name}" for name in ("args.yaml", "results.csv", "Ultralytics/settings.json")),
            *(f"yolo/weights/{name}" for name in ("last.pt", "best.pt", "last.onnx")),
        ]
    return [model]


def _outputs_of_all(records: Iterable[Record]) -> list[str]:
    globs = []
    for record in records:
        globs += _outputs(record)
    return globs


def edition_in(folder: Path) -> int | None:
    """Return the edition of the shipped recipes with which a `folder`'s training began, if any."""
    for name, record in _read_records(folder).items():
        edition: int = record.get("edition", 1)
        if edition not in tuple(EDITIONS):
            raise InputError(f"{folder / name}: was made by a newer evadebench. Upgrade this one.")
        return edition
    return None


def write_record(path: Path, record: Record) -> None:
    """Write a `record` to the `path` of a `training.json` or a card."""
    write_text(path, json.dumps(record, indent=1) + "\n")


@contextmanager
def claim_training(
    folder: Path, asked: Record, force: bool, inputs: Iterable[Path]
) -> Iterator[Record]:
    """Keep other writers out of a folder, and yield the record of the training to go on with.

    Args:
        folder: Where to train. It is made if need be.
        asked: The training that the user asks for.
        force: Whether to delete an earlier training's files. A user's are never deleted.
        inputs: The files of the recipe, its scenarios and its reward.
    """
    records: dict[str, Record] = {}

    def patterns() -> Iterator[str]:  # A generator, so that it reads once the folder is locked.
        records.update(_read_records(folder))
        globs = _outputs_of_all((asked, *records.values()))
        yield from dict.fromkeys((CARD, *globs, MARKER))

    with claim_folder(folder, patterns(), force=False, inputs=inputs) as present:
        made = [path for path in present if path != folder / MARKER]
        _refuse_strangers(folder, made, records, force)
        if force:
            for path in made:
                path.unlink()
        record = asked
        if made and not force:
            for name in records:
                record = _same_training(folder / name, records[name], asked)
        if record != records.get(MARKER):
            write_record(folder / MARKER, record)
        yield record


def finished_card(folder: Path, record: Record) -> Record | None:
    """Return the card of a claimed `folder`, or None if its `record`'s model has yet to be made."""
    card = _read_record(folder / CARD)
    if card is None or card["settings"].get("rounds") != record["settings"].get("rounds"):
        return None
    model = folder / model_name(card)
    if not model.exists():
        return None
    try:
        matches = ModelFile.read(model).sha256 == card.get("sha256")
    except InputError:
        matches = False
    if not matches:
        raise InputError(
            f"{model}: is cut or changed, since it lacks the hash in {CARD}. Copy it again, or "
            "move it away to have it made again."
        )
    return card


def scenarios_in(record: Record) -> list[Scenario]:
    """Return a `record`'s scenarios, as the release that began the training flew them."""
    return [scenario_from_json(json.dumps(one), MARKER) for one in record["resolved_scenarios"]]


def _read_records(folder: Path) -> dict[str, Record]:
    records = {name: _read_record(folder / name) for name in (CARD, MARKER)}
    return {name: record for name, record in records.items() if record}


def _read_record(path: Path) -> Record | None:
    """Return a record, or None if it is missing or cut. Refuse a file that is something else."""
    if not path.is_file():
        return None
    data = path.read_bytes().rstrip(b"\0")  # Some copiers fill a file with zeros first.
    try:
        record = json.loads(data)
    except ValueError, RecursionError:
        if data.startswith(_OPENING) or _OPENING.startswith(data):
            return None
        raise _in_the_way(path) from None
    match record:
        case {"format": 1, "recipe": str(), "seed": int(), "settings": {"method": str()}}:
            return dict(record)
        case {"format": int(number), "recipe": _, "seed": _} if number > CARD_FORMAT:
            raise InputError(f"{path}: was made by a newer evadebench. Upgrade this one.")
    raise _in_the_way(path)


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{path}: is in the way, and no training made it. Move it, or choose another folder."
    )


def _refuse_strangers(
    folder: Path, files: list[Path], records: Mapping[str, Record], force: bool
) -> None:
    """Refuse any file, of those that bear an output's name, that no record accounts for."""
    marker = folder / MARKER
    if records:
        own: set[Path] = set()
        for glob in (CARD, *_outputs_of_all(records.values())):
            own.update(folder.glob(glob))
        for path in files:
            if path not in own:
                raise _in_the_way(path)
        return
    is_ours_but_cut = marker.exists() and marker.read_bytes().startswith(_OPENING)
    if files and not (force and is_ours_but_cut):
        state = "cut" if marker.exists() else "missing"
        raise InputError(
            f"{files[0]}: is in the way, and {marker} is {state}, so nothing shows which training "
            f"made it, if any. Copy {MARKER} again, or choose another folder."
        )


def _same_training(path: Path, stored: Record, asked: Record) -> Record:
    """Return the record to go on with, or refuse a folder that holds another training."""
    advice = "Choose another folder, or pass --force to replace it."
    # Validating the stored settings fills in the keys that later releases added or renamed.
    settings = validate_recipe(Document(str(path), stored["settings"])).model_dump(mode="json")
    changed = [key for key in ("recipe", "seed") if stored[key] != asked[key]]
    changed += _differences(settings, asked["settings"])
    if changed == ["rounds"]:
        if settings["rounds"] > asked["settings"]["rounds"]:
            raise InputError(
                f'{path.parent}: holds a training of {settings["rounds"]} "rounds", which can be '
                f"raised but not lowered. {advice}"
            )
    elif changed:
        changed = [key for key in changed if key != "rounds"]
        raise InputError(
            f'{path.parent}: holds a training with another recipe or seed: "{changed[0]}" differs. '
            + advice
        )
    if any(stored.get(key) != asked.get(key) for key in REWARD_HASHES):
        raise InputError(
            f'{path.parent}: holds a training whose reward "{settings.get("reward")}" '
            f"has been edited since. {advice}"
        )
    resolved = stored.get("resolved_scenarios")
    if resolved is None:  # The first release kept only the scenarios' names.
        resolved = [_as_first_released(one) for one in asked["resolved_scenarios"]]
    if not isinstance(resolved, list) or len(resolved) != len(asked["resolved_scenarios"]):
        raise InputError(f"{path}: does not list its recipe's scenarios. {advice}")
    pairs = zip(resolved, asked["resolved_scenarios"], strict=True)
    for number, (old, new) in enumerate(pairs, start=1):
        changed = _scenario_changes(path, old, new)
        if changed:
            raise InputError(
                f"{path.parent}: holds a training whose scenario {number} has changed since: "
                f'"{changed[0]}" differs. {advice}'
            )
    return asked | {"resolved_scenarios": resolved}


def _as_first_released(scenario: Mapping[str, Any]) -> dict[str, Any]:
    later_keys = find_engagement(scenario["engagement"]).schema.first_release
    return {key: value for key, value in scenario.items() if key not in later_keys}


def _scenario_changes(path: Path, stored: Any, asked: Mapping[str, Any]) -> list[str]:
    """Return the keys that differ. One that came later may be as it was flown, or its default."""
    as_flown = scenario_from_json(json.dumps(stored), str(path))
    with_defaults = Document(str(path), stored).validate(type(as_flown))
    not_default = _differences(with_defaults.model_dump(mode="json"), asked)
    not_flown = _differences(as_flown.model_dump(mode="json"), asked)
    return [key for key in not_flown if key in not_default]


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Return the dotted keys at which two nested tables differ."""
    keys = []
    for key in {**old, **new}:
        if key in _REMARKS:
            continue
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            keys += [f"{key}.{inner}" for inner in _differences(old[key], new[key])]
        elif old.get(key) != new.get(key):
            keys.append(key)
    return keys
