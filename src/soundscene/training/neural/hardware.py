"""Where training runs: the CPU or a GPU, in one process or in several under torchrun or SLURM."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.plugins.environments.slurm import SLURMEnvironment
from torch import Tensor, nn

from soundscene.errors import SoundsceneError, UsageError
from soundscene.training.neural.allocator import keeping_freed_memory


@contextmanager
def start_fabric(device: str, threads: int, processes: int, per_node: int) -> Iterator[Fabric]:
    """Start Fabric. PyTorch's thread count and random state are put back afterwards."""
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)  # Its tips are for programmers.
    accelerator = _accelerator(device)
    if processes > 1:
        # Left to itself, Fabric would train a separate model in each process.
        fabric = Fabric(
            accelerator=accelerator,
            strategy="ddp",
            devices=per_node,
            num_nodes=max(1, processes // per_node),
            plugins=[] if "LOCAL_WORLD_SIZE" in os.environ else [_SlurmStep()],
        )
        fabric.launch()
    else:
        fabric = Fabric(accelerator=accelerator, devices=1, plugins=[LightningEnvironment()])
    threads_before, benchmark_before = torch.get_num_threads(), torch.backends.cudnn.benchmark
    torch.set_num_threads(threads)
    torch.backends.cudnn.benchmark = True
    try:
        with (
            torch.random.fork_rng([fabric.device] if accelerator == "cuda" else []),
            keeping_freed_memory() if accelerator == "cpu" else nullcontext(),
        ):
            yield fabric
    except torch.OutOfMemoryError as error:
        raise SoundsceneError(
            "The GPU has run out of memory. Try a smaller batch, such as --set batch_size=16."
        ) from error
    finally:
        torch.set_num_threads(threads_before)
        torch.backends.cudnn.benchmark = benchmark_before


class _SlurmStep(SLURMEnvironment):
    """The tasks of one srun. Fabric's own insists on --ntasks-per-node, and on the job's name."""

    def __init__(self) -> None:
        self.auto_requeue = False

    def world_size(self) -> int:
        return int(os.environ["SLURM_STEP_NUM_TASKS"])

    def validate_settings(self, num_devices: int, num_nodes: int) -> None:
        """They were read from the step itself."""


def free_memory(device: torch.device) -> None:
    """Give back what the last network held: its recorded graph lives in a reference cycle."""
    if device.type == "cuda":
        gc.collect()
        torch.cuda.empty_cache()


class Logits(nn.Module):
    """A network's logits in float32, computed at the precision that suits its device."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, planes: Tensor) -> Tensor:
        with _mixed_precision(planes.device):
            return self.network(planes)[0].float()


def record_as_cuda_graph(module: nn.Module, batch: Tensor) -> None:
    """Let training steps of this shape replay one recording: small networks wait on launches."""
    state = {name: values.clone() for name, values in module.state_dict().items()}
    # Recording happens on a stream of its own, by design.
    torch.autograd.graph.set_warn_on_accumulate_grad_stream_mismatch(False)
    torch.cuda.make_graphed_callables(module.train(), (batch,))
    module.load_state_dict(state)  # Recording has moved BatchNorm's statistics.


def _mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32.

    Fabric's own mixed precision would also round the input, and a log-mel of −20 to steps of 1/8.
    """
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast("cuda", torch.bfloat16, enabled=native, cache_enabled=False)
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


def _accelerator(device: str) -> str:
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if device == "auto":
        return next(name for name, present in available.items() if present)
    if not available.get(device):
        choices = ", ".join(name for name, present in available.items() if present)
        raise UsageError(f"PyTorch finds no device {device} here. Choose auto, or from: {choices}.")
    return device
