"""The processes that train together: one, or several under torchrun or SLURM."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from soundscene.datasets import Clip
from soundscene.errors import DatasetError, UsageError
from soundscene.parallel import thread_count
from soundscene.systems import NetworkSystem, System


@dataclass(frozen=True)
class Processes:
    threads: int  # of each
    fabric: Any = None  # Lightning's, where there is a network to train

    @property
    def is_first(self) -> bool:
        return self.fabric is None or self.fabric.is_global_zero

    def barrier(self) -> None:
        if self.fabric:
            self.fabric.barrier()

    def share_out(self, clips: Sequence[Clip], work: Callable[[Sequence[Clip]], object]) -> None:
        """Among several, each works on its share. Faults are left for all of them to find."""
        if self.fabric and self.fabric.world_size > 1:
            with suppress(DatasetError):
                work(clips[self.fabric.global_rank :: self.fabric.world_size])
            self.barrier()


@contextmanager
def launch(systems: Sequence[System], device: str, threads: int | None) -> Iterator[Processes]:
    """Imports PyTorch only if one of the systems is a network, and tries each network first."""
    count, per_node = process_counts()
    threads = (
        thread_count(threads) if threads is not None else max(1, thread_count(None) // per_node)
    )
    if not (networks := [system for system in systems if isinstance(system, NetworkSystem)]):
        if count > 1:
            raise UsageError(
                f"{systems[0].name} is fitted in one process. Run it without torchrun or srun, "
                "and spread its features with --scheduler."
            )
        yield Processes(threads)
        return
    check_torch(networks)
    from soundscene.training.networks import build_network
    from soundscene.training.neural.augmentation import try_own_augmentation
    from soundscene.training.neural.hardware import start_fabric

    with start_fabric(device, threads, count, per_node) as fabric:
        for network in networks:
            build_network(network, classes=2)
            try_own_augmentation(network, fabric.device)
        yield Processes(threads, fabric)


def check_torch(systems: Sequence[System]) -> None:
    networks = [system.name for system in systems if isinstance(system, NetworkSystem)]
    if networks and not all(map(find_spec, ("torch", "lightning_fabric", "onnxscript"))):
        raise UsageError(
            f"Training {networks[0]} needs PyTorch and its exporter, which soundscene[train] adds. "
            'In the soundscene folder, run: pip install ".[train]"'
        )


def process_counts() -> tuple[int, int]:
    """How many processes were started: in all, and on this machine."""
    if "LOCAL_WORLD_SIZE" in os.environ:
        return int(os.environ["WORLD_SIZE"]), int(os.environ["LOCAL_WORLD_SIZE"])
    # Set by srun, and not in the batch script itself. With --pty, only one task runs the shell.
    if "SLURM_STEP_NUM_TASKS" in os.environ and "SLURM_PTY_PORT" not in os.environ:
        tasks = int(os.environ["SLURM_STEP_NUM_TASKS"])
        # Such as 3(x2),1: with --ntasks alone, machines may have different numbers of tasks.
        groups = re.findall(
            r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", "")
        )
        by_node = [int(count) for count, nodes in groups for _ in range(int(nodes or 1))]
        evenly = -(-tasks // int(os.environ["SLURM_STEP_NUM_NODES"]))
        return tasks, by_node[int(os.environ.get("SLURM_NODEID", 0))] if by_node else evenly
    return 1, 1
