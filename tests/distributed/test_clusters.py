"""Each of these needs a process in which Ray has not started."""

import os
import re
import shutil
import subprocess
import sys
import textwrap

import pytest

from river_shorttext.distributed.clusters import loopback_settings

PRELUDE = """
import os, pytest, river_shorttext as rst
from river_shorttext import distributed
from tests.distributed.test_sharded import LABELS, TEXTS, assert_alike, bayes
"""


def run(script, environment, *wrapper):
    command = [*wrapper, sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_local_cluster_keeps_to_loopback_and_leaves_no_trace(tmp_path):
    (home := tmp_path / "home").mkdir()
    script = """
        before = dict(os.environ)
        with distributed.Sharded(bayes(), workers=1) as sharded:
            sharded.learn_many(TEXTS, LABELS)
            assert dict(os.environ) == before
            import pandas, ray.data
            pandas.DataFrame({"text": ["a", "b"] * 9, "label": "a"}).to_parquet("ROWS")
            rows = ray.data.read_parquet("ROWS")
            sharded.learn_many(rows, "label")
            assert sharded.predict_many(rows).count() == 18
        assert not ray.is_initialized() and dict(os.environ) == before
    """
    calls = "trace=bind,connect,sendto,sendmsg"
    trace = ["strace", "-f", "--seccomp-bpf", "-s0", "-e", calls, "-o", tmp_path / "trace"]
    run(script.replace("ROWS", str(tmp_path / "rows.parquet")), {"HOME": str(home)}, *trace)
    found = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]*)"', (tmp_path / "trace").read_text())
    assert (
        {"127.0.0.1"}
        <= {address.removeprefix("::ffff:") for address in found}
        <= {"127.0.0.1", "::1"}
    )
    assert not list(home.iterdir())


@pytest.mark.slow
def test_a_users_cluster_may_lose_nodes_and_is_left_running():
    script = """
        import ray.cluster_utils
        nodes = ray.cluster_utils.Cluster()
        nodes.add_node(num_cpus=0, include_dashboard=False, object_store_memory=2**27)
        first, second = (nodes.add_node(num_cpus=1, object_store_memory=2**27) for _ in range(2))
        local = bayes()
        with distributed.Sharded(bayes(), workers=2, address=nodes.address) as sharded:
            for node, rows in [(first, slice(3000)), (second, slice(3000, None))]:
                sharded.learn_many(TEXTS[rows], LABELS[rows])
                local.learn_many(TEXTS[rows], LABELS[rows])
                nodes.remove_node(node)
            sharded._driver.pool.timeout = 2
            with pytest.raises(distributed.WorkersLostError, match="no Ray worker came up"):
                sharded.learn_many(TEXTS, LABELS)
        assert_alike(sharded.model, local)
        ray.init(nodes.address)
        with distributed.cluster():
            pass
        assert ray.is_initialized()
        ray.shutdown()
        nodes.shutdown()
    """
    with loopback_settings() as settings:
        run(script, settings)


def test_the_settings_take_hold_even_if_ray_was_imported_before():
    script = """
        from ray._private import ray_constants
        from river_shorttext.distributed import clusters
        with clusters.loopback_settings() as settings, clusters._environment(settings):
            clusters._reread_settings()
        assert not (ray_constants.ENABLE_RAY_CLUSTER or ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV)
    """
    run(script, {})


def test_without_ray_the_error_names_the_extra():
    script = r"""
        import sys
        sys.modules["ray"] = None
        with pytest.raises(ImportError, match=r"\[ray\]"):
            distributed.Sharded(bayes()).learn_many(TEXTS, LABELS)
    """
    run(script, {})


def test_without_rays_client_the_error_names_its_extra():
    script = r"""
        import socket, sys
        sys.modules["grpc"] = None
        with socket.create_server(("127.0.0.1", 0)) as own:
            sharded = distributed.Sharded(bayes(), address=f"ray://127.0.0.1:{own.getsockname()[1]}")
            with pytest.raises((ImportError, ValueError), match=r"pip install .?ray\[client\]"):
                sharded.learn_many(TEXTS, LABELS)
    """
    with loopback_settings() as settings:
        run(script, settings)
