"""Names go to a resolver of the test's own, so no look-up leaves the machine."""

import socket
from contextlib import closing

import pytest

from evadebench.checks.doctor import check_link
from evadebench.links.placement import Placement
from evadebench.links.port import Port
from evadebench_configs.support.errors import InputError
from evadebench_decision.scenarios import load_scenario
from evadebench_proto.addresses import Address
from evadebench_proto.client import Client
from support import wait_until

NAMES = {
    "debian": ["127.0.1.1"],
    "localhost": ["::1", "127.0.0.1"],
    "six": ["fd00::7"],
    "desk": ["10.0.0.2"],
}


@pytest.fixture(autouse=True)
def _resolver(monkeypatch):
    real = socket.getaddrinfo

    def getaddrinfo(host, port, **options):
        numbers = NAMES.get(host, [host])
        options["flags"] = socket.AI_NUMERICHOST
        return [found for number in numbers for found in real(number, port, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)


@pytest.mark.parametrize(
    "text",
    ["lab", ":80", "lab:0", "lab:70000", "ipc://x:1", "a;b:1", "::1", "::1:80", "[::1]", "[]:80"],
)
def test_an_address_is_a_host_and_a_port(text):
    with pytest.raises(InputError, match="HOST:PORT"):
        Address.parse(text)


@pytest.mark.parametrize(
    ("text", "bound"),
    [
        ("localhost:80", "127.0.0.1:80"),
        ("tcp://desk:80", "10.0.0.2:80"),
        ("six:80", "[fd00::7]:80"),
        ("127.0.1.1:80", "127.0.1.1:80"),
        ("[0:0::1]:80", "[::1]:80"),
        ("*:80", "*:80"),
    ],
)
def test_a_bench_listens_on_what_its_host_resolves_to(text, bound):
    assert str(Address.parse(text).resolve_for_listening()) == bound


def test_a_name_that_only_this_machine_could_reach_is_refused(keys):
    with pytest.raises(InputError, match=r"loopback address 127.0.1.1.*0.0.0.0:7400"):
        Port(print, "debian:7400", keys)


@pytest.mark.parametrize("host", ["dsek", "a..b", "10.0.0.300"])
def test_a_misspelt_host_is_named_at_both_ends(keys, host):
    message = f'cannot find the host "{host}"'
    with pytest.raises(InputError, match=message):
        Port(print, f"{host}:7400", keys)
    with pytest.raises(InputError, match=message):
        Client("watcher", f"{host}:7400", keys)
    [(passed, finding)] = check_link(f"{host}:7400", keys, load_scenario("orbit"), 1)
    assert not passed
    assert message in finding


def test_a_peer_joins_over_ipv6(keys):
    try:
        with socket.create_server(("::1", 0), family=socket.AF_INET6) as probe:
            address = f"[::1]:{probe.getsockname()[1]}"
    except OSError:
        pytest.skip("this machine has no IPv6")
    with (
        closing(Port(print, address, keys)) as port,
        closing(Client("scene", address, keys)) as client,
    ):
        frames = wait_until(lambda: client.receive() or port.receive(0.1))
        assert port.admit(frames).role == "scene"


@pytest.mark.parametrize(
    ("listen", "shown"),
    [
        ("[::1]:7400", "'[::1]:7400'"),
        ("[::]:7400", f"{socket.gethostname()}:7400"),
        ("tcp://0.0.0.0:7400", f"{socket.gethostname()}:7400"),
    ],
)
def test_the_join_command_can_be_typed_on_another_machine(listen, shown):
    command = Placement(listen, keys="k").join_command("console")
    assert command == f"evadebench console --connect {shown} --keys k"
