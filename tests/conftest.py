import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.released.archive import unpack

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell starts background jobs with Ctrl-C ignored, which the programs that the tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="add fault tests and corpus recipes")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    # Tests that share a costly fixture go to the same worker.
    for item in items:
        item.add_marker(pytest.mark.xdist_group("tiny" if "tiny" in item.fixturenames else item.path.stem))
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if "slow" in item.keywords])
        items[:] = [item for item in items if "slow" not in item.keywords]


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the checkout, for the tests that can use it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("there is no shared data folder beside the checkout")
    return folder


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """What version 0.1.0 stored. Tests copy what they change."""
    return unpack(tmp_path_factory.mktemp("released"))


@pytest.fixture(autouse=True)
def subnormal_numbers():
    """Loading a network turns them off for the thread, and Hypothesis then refuses to draw floats."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)
