"""A campaign's `manifest.json`: what was flown, and by what. docs/campaigns.md gives its format."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evadebench.campaigns.flown import MISSED, RETURN
from evadebench_configs.events import Event
from evadebench_configs.support.errors import InputError
from evadebench_configs.support.models import ModelFile
from evadebench_configs.support.outputs import write_text
from evadebench_decision.policies.sources import OWN_MARK
from evadebench_decision.scenarios import scenario_from_json
from evadebench_proto.module import this_version

if TYPE_CHECKING:
    from evadebench.campaigns.plan import Plan

FORMAT = 2
FILE = "manifest.json"
_FORMAT_1_FIGURES = (
    "miss_distance_m",
    "closest_approach_s",
    "flares_used",
    "defender_miss_m",
    "interceptor_killed",
)


@dataclass(frozen=True)
class StoredCell:
    """One cell of a plan, in plain values."""

    scenario: str
    point: dict[str, Any]
    policy: str
    member: str
    first_seed: int
    models: dict[str, str]
    imports_sha256: str | None  # None if the policy could not be loaded
    settings: dict[str, Any]  # the resolved scenario, without its events
    events: int  # which of the manifest's lists of events it has
    timed_on: str  # as an `Identity` has it


@dataclass
class Manifest:
    """A manifest of any format, as the newest holds it."""

    cells: list[StoredCell]
    events: list[list[Any]]  # each different list once, since one can be 2 MB
    figures: list[str]  # the columns of runs.csv between `outcome` and `digest`
    runs: int
    made_by: list[dict[str, str]]  # each version and platform that flew any of the runs
    format: int = FORMAT

    @property
    def is_from_another_release(self) -> bool:
        """Whether another version of evadebench began it."""
        return any(maker.get("version") != this_version() for maker in self.made_by)

    @classmethod
    def of_plan(cls, plan: Plan, runs: int) -> Manifest:
        """Describe a plan of so many runs for each cell."""
        numbers: dict[int, int] = {}  # of each list of events, by its identity
        events: list[list[Any]] = []
        cells = []
        for cell in plan.cells:
            if id(cell.scenario.events) not in numbers:
                numbers[id(cell.scenario.events)] = len(events)
                events.append([_plain(event) for event in cell.scenario.events])
            stored = StoredCell(
                scenario=cell.name,
                point=json.loads(json.dumps(cell.point)),
                policy=cell.label,
                member=cell.policy.name,
                first_seed=cell.seed,
                models=cell.identity.models,
                imports_sha256=None if cell.identity.fault else cell.identity.imports_sha256,
                settings=json.loads(cell.setup_json),
                events=numbers[id(cell.scenario.events)],
                timed_on=cell.identity.timed_on,
            )
            cells.append(stored)
        figures = [figure.name for cell in plan.cells for figure in cell.engagement.figures]
        figures.append(RETURN)
        if any(cell.scenario.has_latency for cell in plan.cells):
            figures.append(MISSED)
        return cls(cells, events, list(dict.fromkeys(figures)), runs, made_by=[])

    @classmethod
    def read(cls, folder: Path) -> Manifest | None:
        """Return a folder's manifest, or None if it has none that a campaign wrote."""
        try:
            values = json.loads((folder / FILE).read_text("utf-8-sig"))
            if values["format"] > FORMAT:
                raise InputError(f"{folder}: was written by a newer evadebench. Upgrade this one.")
            if values["format"] == 1:
                _gather_events(values)
                values["figures"] = _FORMAT_1_FIGURES
            cells = [_read_cell(cell, str(folder / FILE)) for cell in values["cells"]]
            made_by = [dict(maker) for maker in values["made_by"]]
            if not all(0 <= cell.events < len(values["events"]) for cell in cells):
                return None
            figures = [str(name) for name in values["figures"]]
            runs = int(values["runs"])
            return cls(cells, values["events"], figures, runs, made_by, values["format"])
        except OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError:
            return None

    def write(self, folder: Path) -> None:
        """Save it in a campaign's `folder`, in the newest format."""
        cells = []
        for cell in self.cells:
            values = vars(cell).copy()
            models = values.pop("models")
            settings = values.pop("settings")
            cells.append({**values, **models, "settings": settings})
        record = {
            "format": FORMAT,
            "runs": self.runs,
            "made_by": self.made_by,
            "figures": self.figures,
            "cells": cells,
            "events": self.events,
        }
        write_text(folder / FILE, json.dumps(record, indent=1, ensure_ascii=False) + "\n")

    def differences(self, new: Manifest, plan: Plan) -> list[str]:
        """Name what differs in the first cell in which a plan, described by `new`, is another."""
        if len(self.cells) != len(new.cells):
            return ["scenarios, policies or sweeps"]
        compared_events = set()
        for old, now, cell in zip(self.cells, new.cells, plan.cells, strict=True):
            names = list(_differences(old, now, cell.policy.file, self.format))
            if (old.events, now.events) not in compared_events:
                compared_events.add((old.events, now.events))
                if self.events[old.events] != new.events[now.events]:
                    names.append("events")
            if names:
                return names
        return []


def _plain(event: Event) -> dict[str, Any]:
    return event.model_dump(mode="json", exclude_none=True)


def _gather_events(values: dict[str, Any]) -> None:
    """Format 1 held a copy of the events in each cell's settings."""
    values["events"] = []
    for cell in values["cells"]:
        events = [
            {key: value for key, value in event.items() if value is not None}
            for event in cell["settings"].pop("events")
        ]
        if events not in values["events"]:
            values["events"].append(events)
        cell["events"] = values["events"].index(events)


def _names_a_model(key: str) -> bool:
    return key in ("opponent", "runtime") or (key.endswith("_sha256") and key != "imports_sha256")


def _read_cell(values: dict[str, Any], origin: str) -> StoredCell:
    # Through the schema, so that a key that a later release added takes its earlier meaning.
    scenario = scenario_from_json(json.dumps(values["settings"]), origin)
    models = {key: str(value) for key, value in values.items() if _names_a_model(key)}
    models.setdefault("policy_sha256", "")
    return StoredCell(
        scenario=str(values["scenario"]),
        point=dict(values["point"]),
        policy=str(values["policy"]),
        member=str(values["member"]),
        first_seed=values["first_seed"],
        models=models,
        imports_sha256=values["imports_sha256"],
        settings=scenario.model_dump(mode="json", exclude={"events"}),
        events=int(values["events"]),
        timed_on=str(values.get("timed_on", "")),
    )


def _differences(
    old: StoredCell, now: StoredCell, file: ModelFile | None, stored_format: int
) -> Iterator[str]:
    """Yield the keys in which two cells differ. `file` is the policy's, if it has one."""
    for key in ("scenario", "point", "first_seed"):
        if getattr(old, key) != getattr(now, key):
            yield key
    for key in ("policy", "member"):  # Format 1 did not mark a user's name for a policy.
        if getattr(old, key).removesuffix(OWN_MARK) != getattr(now, key).removesuffix(OWN_MARK):
            yield key
    if old.timed_on != now.timed_on:
        yield f"timing (by {old.timed_on or 'no clock'}; now by {now.timed_on or 'no clock'})"
    theirs = old.models.copy()
    ours = now.models.copy()
    if old.imports_sha256 is not None and now.imports_sha256 is not None:
        theirs["imports_sha256"] = old.imports_sha256
        ours["imports_sha256"] = now.imports_sha256
    if stored_format == 1:
        # It named no runtime, no fit and no varied opponent, and it hashed fewer of a policy's
        # files. The settings decide the opponent, and flying saved runs again checks the rest.
        for key in ("opponent", "runtime", "imports_sha256"):
            theirs.pop(key, None)
            ours.pop(key, None)
        if file and len(file.paths) > 1:
            ours["policy_sha256"] = file.first_sha256
    for key in {**ours, **theirs}:
        if theirs.get(key) == ours.get(key):
            continue
        if key == "runtime":
            yield f"runtime ({theirs.get(key, 'none')}; here {ours.get(key, 'none')})"
        else:
            yield key
    for key in {**now.settings, **old.settings}:
        if old.settings.get(key) != now.settings.get(key):
            yield key
