import pytest

from tests.schedulers.sandbox import DAEMONS, started


@pytest.fixture(scope="module", params=DAEMONS)
def cluster(request):
    with started(request.param) as sandbox:
        yield sandbox
