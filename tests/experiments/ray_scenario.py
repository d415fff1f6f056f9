"""Sweeps on a two-node Ray cluster, and kills a worker in mid-run. `test_sweep.py` runs this in namespaces of its own,
where there is loopback only, and where every process ends when this one does.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

ROOT, folder = Path(__file__).parents[2], Path(sys.argv[1])
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "PYTHONPATH": str(ROOT)}

import ray.cluster_utils  # noqa: E402

node = {"num_cpus": 1, "object_store_memory": 80 * 2**20, "node_ip_address": "127.0.0.1"}
cluster = ray.cluster_utils.Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
cluster.add_node(**node)

grid = ["--dataset=mnist_sample", "--epochs=4", "--batch_size=1000", "--num_samples=1", "--seed=0,1"]
places = [f"--results_dir={folder}", f"--runs_dir={folder / 'runs'}", f"--ray_address={cluster.address}"]
sweep = subprocess.Popen([sys.executable, ROOT / "bin/sweep.py", *grid, *places])
while not (history := next(folder.glob("runs/*/history.csv"), None)):
    assert sweep.poll() is None
    time.sleep(0.02)
lock = history.with_name(".lock").resolve()
(holder,) = {int(link.parts[2]) for link in Path("/proc").glob("[0-9]*/fd/*") if Path(os.path.realpath(link)) == lock}
os.kill(holder, signal.SIGKILL)

seen = {
    "epochs at the kill": len(history.read_text().splitlines()) - 1,
    "nodes": len(cluster.list_all_nodes()),
    "interfaces": [name for _, name in socket.if_nameindex()],
    "exit code": sweep.wait(),
}
(folder / "seen.json").write_text(json.dumps(seen))
cluster.shutdown()
