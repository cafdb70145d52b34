import pytest
from distributed import Client, LocalCluster
from partitions.layouts import LAYOUTS


@pytest.fixture(scope="session")
def client():
    """Two worker processes on loopback."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Even without a dashboard the scheduler serves HTTP, by default on every interface.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, scheduler_kwargs=scheduler, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """Each layout's path."""
    return {name: write(tmp_path_factory.mktemp("layout")) for name, write in LAYOUTS.items()}
