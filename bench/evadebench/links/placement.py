"""Where a command's modules are, and what they are to run."""

import shlex
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from evadebench.links.local import Models
from evadebench_configs.lab import Lab, Machine, load_lab
from evadebench_configs.support.errors import InputError, suggest
from evadebench_configs.support.outputs import PathLike
from evadebench_proto.addresses import EVERY_INTERFACE, Address

ALL = "all"  # in place of a role


def reachable(listen: str) -> Address:
    """Return the address at which others reach a bench that is told to `listen` at one."""
    address = Address.parse(listen)
    if address.host in EVERY_INTERFACE:
        return Address(socket.gethostname(), address.port)
    return address


def read_lab(file: PathLike) -> Lab:
    """Read a lab `file`, and check its address too."""
    lab = load_lab(file)
    try:
        Address.parse(lab.listen)
    except InputError as error:
        raise InputError(f'{file}: "listen": {error}') from None
    return lab


@dataclass(frozen=True)
class Placement:
    """A module is a standing one, or is started by the bench: in its lab, or on this machine.

    Attributes:
        listen: The HOST:PORT at which to admit standing modules, and consoles.
        remote: The roles of the standing modules, which will connect there; or ALL.
        keys: The folder with the bench's secret key and each role's public one.
        lab: The machines on which to start modules.
        models: For the modules that the bench starts.
        offers: Policies, as `--policy` takes them, among which each run chooses.
        lab_file: Where the lab was read from.
    """

    listen: str | None = None
    remote: Sequence[str] = ()
    keys: Path | None = None
    lab: Lab | None = None
    models: Models = field(default_factory=Models)
    offers: Sequence[str] = ()
    lab_file: PathLike | None = None

    @classmethod
    def of_options(
        cls,
        listen: str | None,
        remote: str | Sequence[str] | None,
        keys: PathLike | None,
        lab: PathLike | None,
    ) -> Self:
        """Return what a user asks for by `--listen`, `--remote`, `--keys` and `--lab`."""
        if isinstance(remote, str):
            remote = [remote]
        return cls(
            listen=listen,
            remote=remote or (),
            keys=Path(keys) if keys else None,
            lab=read_lab(lab) if lab else None,
            lab_file=lab,
        )

    def as_options(self, roles: Sequence[str]) -> tuple[str, ...]:
        """Return the options by which `evadebench run` places modules of some `roles` so."""
        given = {"--listen": self.listen, "--keys": self.keys, "--lab": self.lab_file}
        options = [f"{option}={value}" for option, value in given.items() if value]
        return (*options, *(f"--remote={role}" for role in roles if self.is_standing(role)))

    @property
    def has_port(self) -> bool:
        """Whether the user has asked for anything that needs the bench's port."""
        return bool(self.listen or self.remote or self.lab)

    def machine(self, role: str) -> Machine | None:
        """Return the machine that the lab has for a `role`, if it has one."""
        return self.lab.machines.get(role) if self.lab else None

    def is_standing(self, role: str) -> bool:
        """Return whether the module of a `role` is one that the bench waits for."""
        return role in self.remote or (ALL in self.remote and not self.machine(role))

    def options(self, role: str) -> list[str]:
        """Return the options with which the bench starts the module of a `role`."""
        options = self.models.options(role)
        if role == "decision":
            options += [f"--offer={policy}" for policy in self.offers]
        return options

    def check(self, roles: Sequence[str]) -> None:
        """Refuse a placement that modules of these `roles` could never fill."""
        for role in self.remote:
            if role not in (*roles, ALL):
                hint = suggest(role, (*roles, ALL))
                raise InputError(f'This run has no module "{role}". {hint}')
            if self.machine(role):
                raise InputError(f"The lab starts the {role} module, so it cannot be --remote too.")
        for role in filter(self.is_standing, roles):
            if options := self.options(role):
                option = options[0].partition("=")[0].replace("--offer", "--policy")
                raise InputError(
                    f"Models are not sent over the link. Give {option} to the remote {role} "
                    "module, or start that with --lab."
                )
        if self.remote and not (self.keys and (self.listen or self.lab)):
            raise InputError("--remote needs --listen HOST:PORT and --keys DIR.")

    def join_command(self, *words: str) -> str:
        """Return the command line, beginning with some `words`, that joins this bench from afar."""
        listen = self.lab.listen if self.lab else str(self.listen)
        options = ("--connect", str(reachable(listen)), "--keys", str(self.keys))
        return shlex.join(("evadebench", *words, *options))
