"""Two ways to do many tasks at once: local processes, and a Ray cluster.

Each yields (key, result or exception) as tasks end. Workers are replaced often, so memory can't build up.
"""

import contextlib
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent import futures
from pathlib import Path
from typing import Any

import loky

from vdb_tf.environment import import_tensorflow, tensorflow_options, thread_options
from vdb_tf.errors import MEMORY_ADVICE, VdbError

TASKS_PER_PROCESS = 8  # Starting TensorFlow takes longer than a small run does.
MOST_CPU_WORKERS = 8  # By default. Each needs up to 2 GB.
RETRIES = 3  # After the death of a Ray worker or node.
KILLED = f"its process was killed, as happens when the machine is out of memory; {MEMORY_ADVICE}"

Tasks = Mapping[str, Callable[[], Any]]
Results = Iterator[tuple[str, Any]]


def locally(tasks: Tasks, workers: int | None, log_path: Path) -> Results:
    """One process for each GPU, or else for each share of the cores. What they print goes to `log_path`."""
    waiting, running = iter(tasks.items()), {}

    def start_next(process: _Process) -> None:
        if task := next(waiting, None):
            running[process.submit(task[1])] = task[0], process

    with contextlib.ExitStack() as stack:
        for process in _processes(len(tasks), workers, log_path):
            start_next(stack.enter_context(process))
        while running:
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                key, process = running.pop(future)
                if error := future.exception():
                    process.stop()
                killed = isinstance(error, loky.process_executor.TerminatedWorkerError)
                yield key, VdbError(KILLED) if killed else error or future.result()
                start_next(process)


def on_ray(tasks: Tasks, address: str) -> Results:
    """Each task gets a new process with one core, and one GPU if the cluster has any."""
    try:
        import ray
    except ImportError as missing:
        raise VdbError("--ray_address needs the `ray` extra: pip install 'vdb_tf[ray]'") from missing

    with ray.init(address, log_to_driver=False, logging_level=logging.ERROR, runtime_env={"env_vars": _environment(1)}):
        gpus = min(1, ray.cluster_resources().get("GPU", 0))
        remote: Any = ray.remote(num_cpus=1, num_gpus=gpus, max_calls=1, max_retries=RETRIES)(lambda task: task())
        running = {remote.remote(task).future(): key for key, task in tasks.items()}
        for future in futures.as_completed(running):
            error = future.exception()
            if isinstance(error, ray.exceptions.WorkerCrashedError | ray.exceptions.OutOfMemoryError):
                error = VdbError(KILLED)
            yield running.pop(future), (getattr(error, "cause", error) if error else future.result())


def end_with(parent: int) -> None:
    """A worker that outlived a killed sweep would hold its run's lock against the next one."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)  # This lets it remove what it was writing.
        time.sleep(5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Process(contextlib.AbstractContextManager):
    """A worker that is started when needed, and anew after a few tasks."""

    def __init__(self, environment: dict[str, str], log_path: Path) -> None:
        self._options = {"env": environment, "initializer": _start, "initargs": (log_path, os.getpid())}
        self._executor: Any = None
        self._tasks_left = 0

    def submit(self, task: Callable[[], Any]) -> futures.Future[Any]:
        if not self._tasks_left:
            self.stop()
            self._executor, self._tasks_left = loky.ProcessPoolExecutor(1, **self._options), TASKS_PER_PROCESS
        self._tasks_left -= 1
        return self._executor.submit(task)

    def stop(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
        self._executor, self._tasks_left = None, 0

    def __exit__(self, *exception: object) -> None:
        self.stop()


def _processes(tasks: int, workers: int | None, log_path: Path) -> list[_Process]:
    """The first one looks for GPUs. If there are none it stays as a worker, which saves a start of TensorFlow."""
    cores = loky.cpu_count()
    count = max(1, min(tasks, workers or min(cores, MOST_CPU_WORKERS)))
    on_cpus = [_Process(_environment(cores // count), log_path) for _ in range(count)]
    with contextlib.ExitStack() as stopping:
        if not (gpus := stopping.enter_context(on_cpus[0]).submit(_gpus).result()):
            stopping.pop_all()
            return on_cpus
    count = max(1, min(tasks, workers or len(gpus)))
    own_gpus = ({"CUDA_VISIBLE_DEVICES": gpus[index % len(gpus)]} for index in range(count))
    return [_Process(_environment(cores // count) | gpu, log_path) for gpu in own_gpus]


def _environment(threads: int) -> dict[str, str]:
    return thread_options(max(1, threads)) | tensorflow_options()


def _start(log_path: Path, sweep: int) -> None:
    with log_path.open("a") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
    end_with(sweep)


def _gpus() -> list[str]:
    """The GPUs that TensorFlow can use, as CUDA_VISIBLE_DEVICES names them."""
    import_tensorflow()
    import tensorflow as tf

    count = len(tf.config.list_physical_devices("GPU"))
    return os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")[:count]
