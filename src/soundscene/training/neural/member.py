"""Train one network: with places held out to validate it, and then, if asked, on all of them."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from safetensors.torch import save as save_tensors
from torch import Tensor, nn

from soundscene.evaluation.tuning import run_examples, with_held_out
from soundscene.examples import Example, Feature, clips_of, evenly
from soundscene.features import Planes
from soundscene.model import Model, load
from soundscene.model.familiarity import Familiarity
from soundscene.model.folder import MemberFiles
from soundscene.model.provenance import Provenance
from soundscene.model.spec import Origin
from soundscene.systems import NetworkSystem
from soundscene.training.job import Job
from soundscene.training.networks import NETWORKS, Classifier, build_network, count_parameters
from soundscene.training.neural.batches import Batches, Ints
from soundscene.training.neural.hardware import free_memory
from soundscene.training.neural.loop import Trainer
from soundscene.training.neural.onnx_export import INPUT, to_onnx
from soundscene.training.neural.rehearsal import ROWS_PER_CLASS, Memory, Rehearsal
from soundscene.training.neural.sampling import draw_variants
from soundscene.training.neural.transfer import last_layer, start_from
from soundscene.training.processes import Processes
from soundscene.training.run_folder import RunFolder

log = logging.getLogger(__name__)

EXAMPLES_FOR_STATISTICS = 2000
EXAMPLES_FOR_SPREAD = 64
VARIANTS_FOR_FAMILIARITY = 3


def train_network(job: Job, run: RunFolder, processes: Processes) -> Model:
    """An unsaved, uncalibrated model, with its scores for the validation clips on record."""
    settings = _system(job).training
    by_location = settings.validation_by == "location"
    training, validation = job.hold_out(settings.validation_share, by_location=by_location)
    final = training if job.train_on == "train" else [*job.examples, *job.extra]
    # Such a teacher would pass on what it learnt from the validation clips.
    leaks = job.teacher and job.teacher.provenance.trained.unseen_examples(validation) != validation
    if not validation or (len(final) == len(training) and not leaks):
        return _train(job, final, validation, run, processes)

    first = replace(job, extra=(), train_on="train")
    if leaks:
        first = replace(first, teacher=None, unlabelled=())
    validated = run.member(first, train_network, processes, look_beside=True)
    model = _train(job, final, (), run, processes, validated.spec.members[0].origin)
    scale = _spread(model, training) / _spread(validated, training) if leaks else 1.0
    kept = {
        clip: [[*(round(scale * logit, 3) for logit in row[:-1]), row[-1]] for row in rows]
        for clip, rows in validated.provenance.held_out.items()
    }
    record = model.provenance | Provenance(tuned=validated.provenance.tuned)
    # The limit of the unfamiliar adds this tail to the held-out novelty: both are of one network.
    familiarity = replace(model.familiarities[0], tail=validated.familiarities[0].tail)
    model = model.changed(files=[{**model.files[0], "familiarity": familiarity.to_bytes()}])
    return model.with_provenances([record.model_copy(update={"held_out": kept})])


def _train(
    job: Job,
    examples: Sequence[Example],
    validation: Sequence[Example],
    run: RunFolder,
    processes: Processes,
    validated: Origin | None = None,
) -> Model:
    """One run of the loop. After a `validated` run, it follows that one's schedule."""
    system, fabric = _system(job), processes.fabric
    [feature] = job.features
    planes = feature.source
    assert isinstance(planes, Planes)
    log.info(
        "Training %s%s on %d clips of %d classes%s (%s).",
        system.name,
        " again," if validated else "",
        len(clips_of(examples)),
        len(job.classes),
        f", {len(clips_of(validation))} held out" if validation else "",
        fabric.device.type,
    )
    free_memory(fabric.device)
    torch.manual_seed(job.seed)
    network = build_network(system, len(job.classes))
    if system.network.name not in NETWORKS:
        to_onnx(network, planes, system.name)  # One that cannot ship should fail before training.
    examples = [*examples, *job.unlabelled_apart_from(validation)]
    # Validation has no made-up devices, and `with_held_out` reads the same entries.
    sides = (examples, feature), (validation, Feature(planes))
    batches = [Batches(side, kind, job.labels(side), fabric.device) for side, kind in sides]
    memory = start_from(network, system, job.classes, job.init) if job.init else None
    if network.standardise is not None and not job.init:
        network.standardise.set(*_band_statistics(batches[0], system.training.batch_size))
    network.to(fabric.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    layer = last_layer(network, system, len(job.classes))
    present = [name not in job.absent_classes for name in job.classes]
    rehearsal = None if all(present) else Rehearsal(network, layer, memory, present)

    trainer = Trainer(job, network, fabric, batches[0], batches[1], rehearsal)
    replay = validated.history[: validated.kept_epoch] if validated else ()
    kept_epoch = trainer.fit(run.state_file(job), run.curves_folder(job, bool(validation)), replay)

    familiarity = _familiarity(network, batches[0], system)
    memory = _memory(network, layer, batches[0], system)
    if rehearsal and job.init:
        familiarity = job.init.familiarities[0].with_prototypes_of(familiarity)
        memory = memory and (before := rehearsal.memory()) and before.plus(memory)
    network.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    tensors = network.state_dict() | (memory.tensors() if memory else {})
    files: MemberFiles = {
        "network": to_onnx(network, planes, system.name),
        "weights": save_tensors({name: values.contiguous() for name, values in tensors.items()}),
        "familiarity": familiarity.to_bytes(),
    }
    model = job.member(
        examples,
        {INPUT: planes},
        count_parameters(network),
        files,
        history=tuple(trainer.history),
        validated_history=validated.history if validated else (),
        kept_epoch=kept_epoch,
        seconds=round(trainer.seconds + (validated.seconds if validated else 0), 2),
    )
    model = load(model, threads=processes.threads)
    return with_held_out(model, validation) if validation else model


def _system(job: Job) -> NetworkSystem:
    assert isinstance(job.system, NetworkSystem)
    return job.system


def _spread(model: Model, examples: Sequence[Example]) -> float:
    outputs = run_examples(model, evenly(examples, EXAMPLES_FOR_SPREAD))
    return float(np.mean([each.logits.std() for each in outputs])) + 1e-9


def _band_statistics(batches: Batches, batch_size: int) -> tuple[Tensor, Tensor]:
    """The mean and the deviation of each plane and band."""
    sums, frames = torch.zeros((), dtype=torch.float64), 0
    for _, planes in batches.whole(batches.sample(EXAMPLES_FOR_STATISTICS), batch_size):
        values = planes.cpu().double()
        sums = sums + torch.stack([values.sum(dim=(0, 3)), values.square().sum(dim=(0, 3))])
        frames += planes.shape[0] * planes.shape[3]
    mean, mean_square = sums / frames
    return mean, (mean_square - mean**2).clamp(min=0).sqrt()


def _memory(
    network: Classifier, layer: nn.Module, batches: Batches, system: NetworkSystem
) -> Memory | None:
    """Of examples of each class, as training gives them to the network."""
    if not isinstance(layer, nn.Linear):
        return None
    labels = np.unique(batches.labels[batches.labels >= 0])
    by_class = (np.flatnonzero(batches.labels == label) for label in labels)
    indices = np.concatenate([evenly(each.tolist(), ROWS_PER_CLASS) for each in by_class])
    return Memory.record(network.eval(), layer, _as_in_training(batches, indices, system))


@torch.no_grad()
def _familiarity(network: Classifier, batches: Batches, system: NetworkSystem) -> Familiarity:
    def embeddings(inputs: Iterable[Tensor]) -> np.ndarray:
        return np.concatenate([network(planes)[1].cpu().numpy() for planes in inputs])

    network.eval()
    # Unlabelled audio may hold anything.
    labelled = np.flatnonzero(batches.labels >= 0).tolist()
    indices = np.array(evenly(labelled, EXAMPLES_FOR_STATISTICS))
    plain = embeddings(planes for _, planes in batches.whole(indices, system.training.batch_size))
    if not batches.feature.variants:
        return Familiarity.fit(plain, plain)
    # Another microphone is no reason to call a scene unfamiliar, so devices count most.
    repeated = np.array(
        evenly(np.repeat(indices, VARIANTS_FOR_FAMILIARITY).tolist(), EXAMPLES_FOR_STATISTICS)
    )
    variants = 1 + np.arange(len(repeated)) % batches.feature.variants
    return Familiarity.fit(plain, embeddings(batches.whole_variants(repeated, variants)))


def _as_in_training(batches: Batches, indices: Ints, system: NetworkSystem) -> Iterator[Tensor]:
    """Whole examples, of which the usual share passes through a made-up device."""
    variants = draw_variants(system, batches, indices.shape, np.random.default_rng(0))
    plain = batches.whole(indices[variants == 0], system.training.batch_size)
    yield from (planes for _, planes in plain)
    yield from batches.whole_variants(indices[variants > 0], variants[variants > 0])
