"""The policies of a campaign, and what their rows are called."""

import glob
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evadebench_configs.support.errors import InputError, printable
from evadebench_decision.policies.sources import PolicyLike, PolicySource, find_policy, own_name

Policies = Sequence[PolicyLike] | Mapping[str, PolicyLike]


@dataclass(frozen=True)
class Entrant:
    """One policy. Several with one label are a group, and share a row."""

    label: str
    source: PolicySource
    typed: str  # as `--policy` takes it; empty for a standing module's own


def refuse_twins(what: str, names: Sequence[str]) -> None:
    """Raise InputError if one of some `names` occurs twice. `what` they name is, say, "policy"."""
    for name, count in Counter(names).items():
        if count > 1:
            hint = " From Python, a dictionary names each." if what == "policy" else ""
            raise InputError(f'The {what} "{name}" is given twice.{hint}')


def find_files(pattern: str) -> list[str]:
    """Return each policy that a `pattern` matches: a glob of files, and after it any `:NAME`."""
    stem, python, attribute = pattern.partition(".py:")
    files = f"{stem}.py" if python else stem
    found = sorted(glob.glob(os.path.expanduser(files), recursive=True))  # noqa: PTH207, PTH111
    if not found:
        raise InputError(f'{pattern}: no file matches "{files}".')
    return [f"{path}:{attribute}" if python else path for path in found]


def _expand(policy: PolicyLike) -> list[Entrant]:
    """Return one entrant without a label, or the members of a LABEL=GLOB."""
    text = "" if callable(policy) else os.fspath(policy)
    label, equals, pattern = text.partition("=")
    is_file = Path(re.sub(r"(?<=\.py):\w+$", "", text)).is_file()  # As in lr=0.1/policy.onnx
    if not equals or is_file:
        return [Entrant("", find_policy(policy).frozen(), text or "FILE.py:NAME")]
    paths = find_files(pattern)
    return [
        Entrant(own_name(label), replace(find_policy(path), name=printable(path)), path)
        for path in paths
    ]


def _from_mapping(policies: Mapping[str, PolicyLike]) -> list[Entrant]:
    entrants = []
    for name, policy in policies.items():
        for entrant in _expand(policy):
            is_its_own_name = entrant.source.is_shipped and entrant.typed == name
            entrants.append(replace(entrant, label=name if is_its_own_name else own_name(name)))
    return entrants


def find_entrants(policies: Policies | Sequence[Entrant]) -> list[Entrant]:
    """Read the files of some `policies`, and give each a name that no other has."""
    if isinstance(policies, Mapping):
        return _from_mapping(policies)
    expanded = []
    for policy in policies:
        expanded += [policy] if isinstance(policy, Entrant) else _expand(policy)
    uses = Counter(entrant.source.name for entrant in expanded)
    entrants = []
    members = []
    rows = list(dict.fromkeys(entrant.label for entrant in expanded if entrant.label))
    for entrant in expanded:
        source = entrant.source
        if source.file and uses[source.name] > 1:
            source = replace(source, name=printable(entrant.typed))
        name = entrant.typed if source.is_shipped else source.name
        members.append(name)
        if not entrant.label:
            rows.append(name)
        entrants.append(Entrant(entrant.label or name, source, entrant.typed))
    refuse_twins("policy", members)
    refuse_twins("policy", rows)
    return entrants
