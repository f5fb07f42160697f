"""A user's HOST:PORT, and what its host resolves to."""

import ipaddress
import socket
from typing import NamedTuple

from evadebench_configs.support.errors import InputError, printable

EVERY_INTERFACE = ("*", "0.0.0.0", "::")


class Address(NamedTuple):
    """A host, which is a name or an IP address without brackets, and a TCP port."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Address:
        """Return the address in a text such as `lab-1:7400`, `10.0.0.2:7400` or `[::1]:7400`."""
        host, _, port = text.removeprefix("tcp://").rpartition(":")
        forbidden = " /;[]:"
        if host.startswith("[") and host.endswith("]"):
            host = host[1:-1]
            forbidden = " /;[]"
        has_host = host and host.isprintable() and not set(host) & set(forbidden)
        has_port = port.isdecimal() and len(port) < 10 and 0 < int(port) < 65536
        if not (has_host and has_port):
            raise InputError(
                f'"{printable(text)}" is no address. Write HOST:PORT, such as lab-1:7400, or '
                "[fd00::1]:7400 for IPv6."
            )
        return cls(host, int(port))

    def __str__(self) -> str:
        host = f"[{self.host}]" if self.is_ipv6 else self.host
        return f"{host}:{self.port}"

    @property
    def is_ipv6(self) -> bool:
        """Whether the host is written as an IPv6 address."""
        return ":" in self.host

    @property
    def endpoint(self) -> str:
        """ZeroMQ's name for the address."""
        return f"tcp://{self}"

    def resolve(self) -> Address:
        """Return the same port at the host's IP address: its IPv4 one, if it has both kinds."""
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or "it is no valid name"
            raise InputError(
                f'{self}: cannot find the host "{self.host}": {reason}. Check its spelling, or '
                "give its IP address."
            ) from None
        places = [place for family, *_, place in found if family == socket.AF_INET]
        place = places[0] if places else found[0][-1]
        # Unlike `place[0]`, this keeps the interface of a link-local address.
        number, _ = socket.getnameinfo(place, socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)
        return Address(number, self.port)

    def resolve_for_listening(self) -> Address:
        """Return what to bind. A name that would keep other machines out unasked is refused."""
        if self.host == "*":
            return self
        resolved = self.resolve()
        name = self.host.lower()
        means_loopback = self.is_ipv6 or any(
            word in name for word in ("localhost", "loopback", resolved.host)
        )
        if ipaddress.ip_address(resolved.host).is_loopback and not means_loopback:
            raise InputError(
                f'Cannot listen on {self}: here "{self.host}" resolves to the loopback address '
                f"{resolved.host}, which no other machine can reach. Listen on 0.0.0.0:{self.port} "
                f"for every interface, or on {resolved} for this machine alone."
            )
        return resolved
