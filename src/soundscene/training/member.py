"""Train one network, and make a model of one member from it."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from lightning_fabric import Fabric
from safetensors.torch import save as save_tensors
from torch import Tensor
from torch.nn import functional

from soundscene.model import Model
from soundscene.model.familiarity import Familiarity
from soundscene.model.folder import MemberFiles
from soundscene.model.heard import Clips, Heard
from soundscene.model.spec import Member, ModelSpec, Origin
from soundscene.systems import System
from soundscene.training.augmentation import through_random_devices
from soundscene.training.batches import Batches
from soundscene.training.cache import Example, FeatureCache
from soundscene.training.hardware import free_memory
from soundscene.training.job import Job, clips_of
from soundscene.training.loop import Trainer
from soundscene.training.networks import NETWORKS, Classifier, build_network, count_parameters
from soundscene.training.onnx_export import to_onnx
from soundscene.training.transfer import start_from, teacher_targets

EXAMPLES_FOR_STATISTICS = 2000


def train_member(job: Job, cache: FeatureCache, fabric: Fabric, state_file: Path) -> Model:
    """An unsaved, uncalibrated model."""
    system, planes = job.system, job.system.front_end.planes
    free_memory(fabric.device)
    torch.manual_seed(job.seed)
    network = build_network(system, len(job.classes))
    if system.network.name not in NETWORKS:
        to_onnx(network, planes, system.name)  # One that cannot ship should fail before training.
    training = Batches(job.training, planes, job.classes, cache, fabric.device)
    validation = Batches(job.validation, planes, job.classes, cache, fabric.device)
    if job.init:
        start_from(network, system, job.classes, job.init)
    elif network.standardise is not None:
        network.standardise.set(*_band_statistics(training, system.training.batch_size))

    targets = [functional.one_hot(torch.from_numpy(training.labels), len(job.classes)).float()]
    if job.teacher:
        heat = system.training.teacher_temperature
        targets.append(teacher_targets(job.teacher, job.training, job.classes, heat))
    trainer = Trainer(
        system,
        network,
        fabric,
        training,
        validation,
        torch.stack(targets, dim=1),
        job.window_seconds,
        job.seed,
    )
    earlier = job.validated
    kept_epoch = trainer.fit(state_file, earlier.history[: earlier.kept_epoch] if earlier else ())

    familiarity = _familiarity(network, training, system)
    network.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    files: MemberFiles = {
        "network": to_onnx(network, planes, system.name),
        "weights": save_tensors({k: v.contiguous() for k, v in network.state_dict().items()}),
        "familiarity": familiarity.to_bytes(),
        "heard": _heard(job).to_bytes(),
    }
    clips = clips_of(job.training)
    origin = Origin(
        system=system.recipe,
        seed=job.seed,
        fingerprint=job.fingerprint,
        data_fingerprint=job.data_fingerprint,
        trained_on=job.trained_on,
        clips=len(clips),
        devices=tuple(sorted({clip.device for clip in clips if clip.device})),
        history=tuple(trainer.history),
        validated_history=earlier.history if earlier else (),
        kept_epoch=kept_epoch,
        seconds=round(trainer.seconds + (earlier.seconds if earlier else 0), 2),
        versions={name: version(name) for name in ("soundscene", "torch", "onnxruntime", "numpy")},
    )
    parameters = count_parameters(network)
    member = Member(name=system.name, planes=planes, parameters=parameters, origin=origin)
    spec = ModelSpec(
        system=system.name,
        classes=job.classes,
        window_seconds=job.window_seconds,
        members=(member,),
    )
    return Model(spec, [files])


def _band_statistics(batches: Batches, batch_size: int) -> tuple[Tensor, Tensor]:
    """The mean and the deviation of each plane and band."""
    sums, frames = torch.zeros((), dtype=torch.float64), 0
    for _, planes in batches.whole(batches.sample(EXAMPLES_FOR_STATISTICS), batch_size):
        values = planes.cpu().double()
        sums = sums + torch.stack([values.sum(dim=(0, 3)), values.square().sum(dim=(0, 3))])
        frames += planes.shape[0] * planes.shape[3]
    mean, mean_square = sums / frames
    return mean, (mean_square - mean**2).clamp(min=0).sqrt()


@torch.no_grad()
def _familiarity(network: Classifier, batches: Batches, system: System) -> Familiarity:
    network.eval()
    rng, plain, augmented = np.random.default_rng(0), [], []
    indices = batches.sample(EXAMPLES_FOR_STATISTICS)
    for _, planes in batches.whole(indices, system.training.batch_size):
        plain.append(network(planes)[1].cpu().numpy())
        changed = through_random_devices(planes, system, rng)
        augmented.append(plain[-1] if changed is planes else network(changed)[1].cpu().numpy())
    return Familiarity.fit(np.concatenate(plain), np.concatenate(augmented))


def _heard(job: Job) -> Heard:
    def record(examples: Sequence[Example]) -> Clips:
        return Clips.of(clips_of(examples), (example.sound for example in examples))

    heard = Heard(trained=record(job.training), tuned=record(job.validation))
    # What an earlier model learnt from a clip, it passes on.
    for earlier in filter(None, (job.init, job.teacher)):
        heard |= earlier.heard
    return heard
