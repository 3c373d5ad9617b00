"""The training loop. Each epoch has its own seed, so a run that resumes ends as it would have."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import Tensor, nn
from torch.nn import functional

from soundscene.errors import SoundsceneError
from soundscene.model.spec import Epoch
from soundscene.progress import Advance, progress
from soundscene.systems import NetworkSystem
from soundscene.training.job import Job
from soundscene.training.networks import NETWORKS
from soundscene.training.neural import checkpoint, schedules
from soundscene.training.neural.augmentation import augment
from soundscene.training.neural.batches import Batches, Request, to_device
from soundscene.training.neural.curves import curve_writer
from soundscene.training.neural.hardware import Logits, record_as_cuda_graph
from soundscene.training.neural.rehearsal import Rehearsal
from soundscene.training.neural.sampling import epoch_requests

log = logging.getLogger(__name__)

SECONDS_BETWEEN_CHECKPOINTS = 2


@dataclass
class Trainer:
    job: Job
    network: nn.Module
    fabric: Fabric
    training: Batches
    validation: Batches
    rehearsal: Rehearsal | None = None
    history: list[Epoch] = field(default_factory=list)
    seconds: float = 0.0

    def __post_init__(self) -> None:
        assert isinstance(self.job.system, NetworkSystem)
        self.system: NetworkSystem = self.job.system
        settings = self.system.training
        matrices = [p for p in self.network.parameters() if p.dim() > 1]
        others = [p for p in self.network.parameters() if p.dim() <= 1]
        # Without weight decay, AdamW is the papers' Adam.
        groups = [{"params": matrices, "weight_decay": settings.weight_decay}, {"params": others}]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)  # type: ignore[arg-type]
        self.logits = Logits(self.network)
        # A user's own network may do things that cannot be recorded.
        alone_on_gpu = self.fabric.device.type == "cuda" and self.fabric.world_size == 1
        if alone_on_gpu and not self.rehearsal and self.system.network.name in NETWORKS:
            record_as_cuda_graph(self.logits, next(self.training.read(self._requests(0)[:1])))
        self.parallel = self.fabric.setup_module(self.logits)
        self.targets = to_device(self._targets(), self.fabric.device)
        self.epochs = schedules.epoch_count(settings, self.training.seconds.sum() / 3600)

    def fit(self, state_file: Path, curves: Path, replay: Sequence[Epoch] = ()) -> int:
        """Train, leave the kept epoch's weights in the network, and return its number.

        With `replay`, the history of a validated run, follow that run's schedule to its end.
        """
        settings = self.system.training
        last = min(len(replay), self.epochs) if replay else self.epochs
        kept_weights: dict[str, Tensor] = {}
        if saved := checkpoint.restore(state_file, self.network, self.optimizer):
            self.history, self.seconds, kept_weights = saved
            log.info("Carrying on with %s after epoch %d.", self.system.name, len(self.history))

        write_curves = curve_writer(curves) if self.fabric.is_global_zero else lambda _: None
        write_curves(self.history)
        saved_at = time.monotonic()
        with progress(f"Training {self.system.name}", last, done=len(self.history)) as advance:
            while len(self.history) < last and not schedules.should_stop(settings, self.history):
                began = time.monotonic()
                self.history.append(self.run_epoch(replay or self.history, advance))
                write_curves(self.history)
                if schedules.kept_epoch(settings, self.history) == len(self.history):
                    kept_weights = {k: v.clone() for k, v in self.network.state_dict().items()}
                now = time.monotonic()
                self.seconds += now - began
                if self.fabric.is_global_zero and now - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
                    saved = checkpoint.TrainingState(self.history, self.seconds, kept_weights)
                    checkpoint.save(state_file, self.network, self.optimizer, saved)
                    saved_at = time.monotonic()
        self.network.load_state_dict(kept_weights)
        return schedules.kept_epoch(settings, self.history)

    def run_epoch(self, guide: Sequence[Epoch], advance: Advance) -> Epoch:
        number, device, rank = len(self.history), self.fabric.device, self.fabric.global_rank
        requests = self._requests(number)
        rng = np.random.default_rng([self.job.seed, number, 1 + rank])
        torch.manual_seed(rng.integers(2**63))
        note = _note(self.history, self.epochs)
        total = torch.zeros((), device=device)
        self.logits.train(
            not self.rehearsal
        )  # BatchNorm's statistics are of the absent classes too.
        for step, planes in enumerate(self.training.read(requests)):
            position = number + step / len(requests)
            rate = schedules.learning_rate(
                self.system.training, position, self.epochs, guide, len(requests)
            )
            for group in self.optimizer.param_groups:
                group["lr"] = rate
            request = requests[step]
            # Without a teacher, all variants of an example share one row.
            rows = request.indices * self.targets.shape[1] + request.variants * bool(
                self.job.teacher
            )
            targets = self.targets.flatten(0, 1)[to_device(rows, device)]
            planes, targets = augment(planes, targets, self.system, rng)
            loss = self._loss(self.parallel(planes), targets)
            self.optimizer.zero_grad()
            self.fabric.backward(loss + self.rehearsal.loss() if self.rehearsal else loss)
            self.optimizer.step()
            if self.rehearsal:
                self.rehearsal.hold_absent_rows()
            total += loss.detach()
            advance(1 / len(requests), note)

        mean_loss = float(self._sum(total)) / len(requests) / self.fabric.world_size
        validation_loss, validation_accuracy = self._validate()
        weights = torch.cat([v.flatten() for v in self.network.state_dict().values()]).sum()
        if not math.isfinite(mean_loss + (validation_loss or 0) + float(weights)):
            raise SoundsceneError(
                f"Training {self.system.name} diverged in epoch {number + 1}, and no model was "
                "saved. Try a lower rate, such as --set training.learning_rate=0.0003."
            )
        return Epoch(
            learning_rate=rate,
            loss=mean_loss,
            validation_loss=validation_loss,
            validation_accuracy=validation_accuracy,
        )

    def _targets(self) -> np.ndarray:
        """(examples, variants, 1 or 2, classes): the label, then any teacher's probabilities."""
        labels = np.equal.outer(self.training.labels, range(len(self.job.classes)))[:, None]
        if not self.job.teacher:
            return labels[:, :, None].astype(np.float32)
        taught = self.job.teacher_targets_by_variant(self.training.examples)
        return np.stack(np.broadcast_arrays(labels, taught), axis=2)

    def _requests(self, epoch: int) -> list[Request]:
        return epoch_requests(
            self.system,
            self.training,
            self.job.window_seconds,
            np.random.default_rng([self.job.seed, epoch]),
            rank=self.fabric.global_rank,
            ranks=self.fabric.world_size,
        )

    def _loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        loss = functional.cross_entropy(logits, targets[:, 0])
        if targets.shape[1] == 1:
            return loss
        share, heat = self.system.training.teacher_share, self.system.training.teacher_temperature
        # The square keeps the teacher's gradients as large as the label's (Hinton et al. 2015).
        taught = heat**2 * functional.cross_entropy(logits / heat, targets[:, 1])
        return (1 - share) * loss + share * taught

    @torch.no_grad()
    def _validate(self) -> tuple[float | None, float | None]:
        """Loss and accuracy, the same in every process."""
        if self.fabric.world_size > 1:
            for buffer in self.network.buffers():  # BatchNorm's statistics differ between them.
                torch.distributed.broadcast(buffer, src=0)
        batches, device = self.validation, self.fabric.device
        if not len(batches):
            return None, None
        self.logits.eval()
        sums = torch.zeros(2, self.targets.shape[-1], device=device)
        mine = np.arange(len(batches))[self.fabric.global_rank :: self.fabric.world_size]
        for indices, planes in batches.whole(mine, self.system.training.batch_size):
            labels = to_device(batches.labels[indices], device)
            logits = self.logits(planes)
            losses = functional.cross_entropy(logits, labels, reduction="none")
            sums.index_add_(1, labels, torch.stack([losses, (logits.argmax(1) == labels).float()]))
        losses_by_class, hits = self._sum(sums).cpu().numpy()
        counts = np.bincount(batches.labels, minlength=len(hits))
        recalls = hits[counts > 0] / counts[counts > 0]
        return float(losses_by_class.sum() / len(batches)), float(recalls.mean())

    def _sum(self, values: Tensor) -> Tensor:
        return torch.as_tensor(self.fabric.all_reduce(values, reduce_op="sum"))


def _note(history: Sequence[Epoch], epochs: int) -> str:
    accuracy = history[-1].validation_accuracy if history else None
    validated = "" if accuracy is None else f", validation {accuracy:.0%}"
    return f"epoch {len(history) + 1} of {epochs}{validated}"
