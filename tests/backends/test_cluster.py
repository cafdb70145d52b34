"""What only a real cluster can show."""

import os
import signal
import socket
import sys
import threading

import dask
import pytest
from backends.layouts import SMALL, pieces, rows, write
from click.testing import CliRunner
from samples import assert_same

import metricforge as mf
from metricforge.backends.dask.cluster import connect
from metricforge.cli.main import main


def watching(before):
    """A metric that equals `edge`, and calls `before` on each block, wherever that runs."""

    @mf.primitive
    def watched(result):
        before()
        return result

    @mf.metric()
    def watched_edge(mean=mf.mean("watched")):
        return mean

    return {"card": ["watched_edge", "noise", "max_drawdown"], "plugins": [watched, watched_edge]}


def test_a_closure_runs_on_the_workers_and_the_rows_stay_there(
    client, stored, tmp_path, monkeypatch
):
    def unread(*args):
        raise AssertionError("the driver read rows")

    monkeypatch.setattr("pyarrow.parquet.ParquetFile.read_row_groups", unread)
    options = watching(lambda: (tmp_path / str(os.getpid())).touch())
    result = mf.evaluate(stored["one file"], **options, **SMALL, client=client)
    assert result["watched_edge"] == pytest.approx(mf.evaluate(rows())["edge"], rel=1e-9)
    pids = {int(path.name) for path in tmp_path.iterdir()}
    assert pids
    assert pids <= set(client.run(os.getpid).values())


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("layout", ["by date", "unsorted"])
def test_a_worker_killed_in_mid_run_changes_nothing(client, stored, tmp_path, layout):
    client.wait_for_workers(2)
    workers = set(client.run(os.getpid).values())

    def die_once():
        with open(tmp_path / "blocks", "ab") as blocks:
            blocks.write(b".")
            due = blocks.tell() >= 30
        if due and os.getpid() in workers:
            try:
                (tmp_path / "killed").mkdir()
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)

    result = mf.evaluate(stored[layout], **watching(die_once), by="symbol", **SMALL, client=client)
    assert_same(result, mf.evaluate(rows(), **watching(lambda: None), by="symbol"))
    client.wait_for_workers(2)
    assert len(workers - set(client.run(os.getpid).values())) == 1


def test_a_plugin_that_workers_lack(client, stored, tmp_path, monkeypatch):
    path = tmp_path / "only_here.py"
    path.write_text("import metricforge as mf\n@mf.metric()\ndef twice(edge): return 2 * edge")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(mf.MetricForgeError, match="worker lacks the plugin 'only_here'"):
        mf.evaluate(stored["one file"], ["twice"], plugins="only_here", client=client)
    result = mf.evaluate(stored["one file"], ["twice", "edge"], plugins=path, client=client)
    assert result["twice"] == 2 * result["edge"]


def test_a_plugin_that_cannot_travel(client, stored):
    lock = threading.Lock()
    with pytest.raises(mf.MetricForgeError, match=r"'watched_edge'.* cannot be sent"):
        mf.evaluate(stored["one file"], **watching(lambda: lock.locked()), client=client)


def test_a_worker_names_a_damaged_file(client, tmp_path):
    path = write(tmp_path, pieces(rows(), 400)) / "part-2.parquet"
    with open(path, "r+b") as file:
        file.write(b"PAR1" + b"\xff" * 3000)
    with pytest.raises(mf.MetricForgeError, match=r"part-2\.parquet is damaged"):
        mf.evaluate(tmp_path, **SMALL, client=client)


def test_the_command_line_uses_a_scheduler(client, stored):
    command = ["score", str(stored["by date"]), "--format", "csv"]
    here = CliRunner().invoke(main, command)
    there = CliRunner().invoke(main, [*command, "--scheduler", client.scheduler.address])
    assert (there.exit_code, there.stdout) == (0, here.stdout)


def test_a_later_analysis_needs_the_client(client, stored):
    with connect(client.scheduler.address) as second:
        result = mf.evaluate(stored["one file"], "core", client=second)
    with pytest.raises(mf.MetricForgeError, match="client is closed"):
        result.alignment()


def test_no_scheduler():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{unused.getsockname()[1]}", "nonesuch://", ""):
            with pytest.raises(mf.MetricForgeError, match="Cannot reach"), connect(address, 0.2):
                pass


def test_no_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(mf.MetricForgeError, match=r"\.\[dask\]"), connect(""):
        pass


def test_not_a_client():
    with pytest.raises(mf.MetricForgeError, match="not a str"):
        mf.evaluate(rows(), client="a cluster")


def test_rows_that_a_back_end_loses_are_missed(client, stored, monkeypatch):
    from metricforge.backends import streamed
    from metricforge.backends.dask import backend

    for module in (backend, streamed):
        whole = module.stretches_of
        monkeypatch.setattr(module, "stretches_of", lambda *args, whole=whole: whole(*args)[:-1])
    for where in (None, client):
        with pytest.raises(mf.MetricForgeError, match=r"has [\d,]+ rows, but [\d,]+ reached"):
            mf.evaluate(stored["by date"], **SMALL, client=where)


def test_the_shuffle_ignores_a_setting_that_needs_a_shared_disk(client, stored):
    with dask.config.set({"dataframe.shuffle.method": "disk"}):
        result = mf.evaluate(stored["by symbol"], **SMALL, client=client)
    assert_same(result, mf.evaluate(rows()))
