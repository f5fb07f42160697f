import os
import signal
import subprocess
import tomllib
from contextlib import ExitStack

import gymnasium
import hypothesis
import pytest

import evadebench
from evadebench_configs.support.garbage import search_seldom
from evadebench_decision import registry
from evadebench_decision.registration import register_environments
from evadebench_proto.keys import make_keys
from support import EVADEBENCH, ROOT, SHORT_TOML, Puppet, free_address

os.environ.update(QT_QPA_PLATFORM="offscreen", OMP_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")
# Two tests run at once already, so a test that wants several workers asks for them.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
search_seldom()
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """Keep the console's remembered layout out of the user's."""
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("settings"))


@pytest.fixture(scope="session")
def short(tmp_path_factory):
    path = tmp_path_factory.mktemp("scenario") / "short.toml"
    path.write_text(SHORT_TOML)
    return path


@pytest.fixture(scope="session")
def recorded(short, tmp_path_factory):
    """The short run's recording, and its result."""
    path = tmp_path_factory.mktemp("recording") / "short.mcap"
    return path, evadebench.run(short, in_process=True, record=path)


@pytest.fixture(scope="session")
def digest(recorded):
    return recorded[1].digest


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    make_keys(folder := tmp_path_factory.mktemp("keys"))
    return folder


@pytest.fixture
def address():
    return free_address()


def heed_signals():
    """A background job ignores Ctrl-C, and one under nohup a hang-up. Children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def spawn():
    """Start commands that are killed when the test ends."""
    with ExitStack() as stack:

        def start(*words, program=EVADEBENCH, **options):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            pipes["preexec_fn"] = heed_signals
            process = stack.enter_context(
                subprocess.Popen((*program, *map(str, words)), **pipes | options)
            )
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def puppet(address, keys):
    with ExitStack() as stack:

        def start(role, *arguments, folder=keys, **options):
            made = Puppet(role, address, folder, *arguments, **options)
            stack.callback(made.leave)
            return made

        yield start


def forget_engagements():
    registry._entry_points.cache_clear()
    registry.find_engagement.cache_clear()
    registry.engagements.cache_clear()


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """Declare engagements as pip would, for this process and for those that it starts."""
    environments = dict(gymnasium.registry)

    def declare(entry_points, folder):
        site = tmp_path_factory.mktemp("site")
        metadata = site / f"{site.name}-1.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: {site.name}\nVersion: 1\n")
        lines = [f"{name} = {value}\n" for name, value in entry_points.items()]
        (metadata / "entry_points.txt").write_text(f"[{registry.GROUP}]\n{''.join(lines)}")
        for path in (site, folder):
            monkeypatch.syspath_prepend(path)
            monkeypatch.setenv("PYTHONPATH", str(path), prepend=os.pathsep)
        forget_engagements()
        register_environments()

    yield declare
    forget_engagements()
    gymnasium.registry.clear()
    gymnasium.registry.update(environments)


@pytest.fixture
def lander(install):
    """The engagement of examples/lander, installed."""
    folder = ROOT / "examples/lander"
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    install(project["entry-points"][registry.GROUP], folder)
    return registry.find_engagement("lander")
