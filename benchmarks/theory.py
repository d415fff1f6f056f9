"""Times both decompositions beside two peers for the unique information. Needs dit, ecos and cvxpy.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONPATH=. python benchmarks/theory.py

Each round draws a joint from Dirichlet(1), and the contestants take turns on it. Times are process CPU
seconds, so that other work on the machine matters less. A peer that passes --limit is stopped, and dropped.
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import product

import cvxpy as cp
import dit
import numpy as np
from dit.algorithms.broja_cone import broja_cone_solve

from vdb_tf import theory
from vdb_tf.theory.checks import Array
from vdb_tf.theory.information import LN2, entropy

Solver = Callable[[Array], float]
BASELINE = "vdb_tf, broja"


def broja(p: Array) -> float:
    return theory.decompose(p, "broja").unique_x


def both(p: Array) -> float:
    return theory.compare(theory.Joint("", p)).broja.unique_x


def dit_cone(p: Array) -> float:
    """The solver behind PID_BROJA(method="cone"), called directly so that dit can't fall back on SLSQP."""
    joint = dit.Distribution(list(product(*map(range, p.shape))), p.ravel())
    return broja_cone_solve(joint, [(1,), (2,)], [0])[1]["ui_source0"]


def clarabel(p: Array) -> float:
    """Eq. 6 as an exponential-cone program."""
    ny, nx, nz = p.shape
    q = cp.Variable((ny, nx * nz))
    q_xz = cp.Variable(nx * nz)  # A variable of its own keeps the cones sparse, which is many times faster.
    objective = cp.sum(cp.rel_entr(q, cp.vstack([q_xz] * ny)))
    marginals = [
        cp.sum(q, axis=0) == q_xz,
        q @ np.kron(np.eye(nx), np.ones((nz, 1))) == p.sum(axis=2),
        q @ np.kron(np.ones((nx, 1)), np.eye(nz)) == p.sum(axis=1),
    ]
    least = cp.Problem(cp.Minimize(objective), marginals).solve(solver="CLARABEL", max_threads=1)
    return least / LN2 + entropy(p.sum(axis=1)) - entropy(p.sum(axis=(0, 1)))


def timed(solver: Solver, p: Array, limit: int) -> tuple[float, float]:
    """CPU seconds, and the unique information in bits. Runs in a process of its own, which the limit ends."""
    solver(np.full((2, 2, 2), 1 / 8))  # So that lazy imports aren't timed.
    resource.setrlimit(resource.RLIMIT_CPU, (limit + int(time.process_time()) + 1,) * 2)
    start = time.process_time()
    value = solver(p)
    return time.process_time() - start, value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[8, 16, 32], help="symbols in each alphabet")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--limit", type=int, default=20, help="CPU seconds for one run")
    options = parser.parse_args()
    solvers = {BASELINE: broja, "vdb_tf, both": both, "dit, cone": dit_cone, "cvxpy, Clarabel": clarabel}
    print("| Joint | Solver | Median CPU s | Ratio | Largest difference (bits) |\n|---|---|---|---|---|")
    for size in options.sizes:
        runs: dict[str, list[tuple[float, float]]] = {name: [] for name in solvers}
        for seed in range(options.rounds):
            p = np.random.default_rng(seed).dirichlet(np.ones(size**3)).reshape(size, size, size)
            for name, solver in list(solvers.items()):
                try:
                    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
                        runs[name].append(pool.submit(timed, solver, p, options.limit).result())
                except BrokenProcessPool:
                    print(f"| {size}³ | {name} | stopped at {options.limit} | | |")
                    del solvers[name]
        base_seconds, base_values = np.transpose(runs[BASELINE])
        for name in solvers:
            seconds, values = np.transpose(runs[name])
            ratio, difference = np.median(seconds / base_seconds), np.abs(values - base_values).max()
            print(f"| {size}³ | {name} | {np.median(seconds):.3g} | {ratio:.1f} | {difference:.0e} |", flush=True)


if __name__ == "__main__":
    main()
