"""A training epoch against a plain PyTorch loop: python benchmarks/training.py DATA

DATA is a dataset of 10 s clips, which are repeated to make up --clips. Both sides start from
finished features; the baseline holds them in memory, deltas included, behind a DataLoader.
"""

import argparse
from itertools import cycle, islice

import numpy as np
import torch
from baseline import logits_of, plain_network
from timing import side_by_side
from torch.nn import functional
from torch.utils.data import DataLoader

from soundscene import load_dataset, load_system
from soundscene.cache import Cache
from soundscene.examples import Feature, prepare, read_features
from soundscene.training.job import Job
from soundscene.training.networks import build_network
from soundscene.training.networks.inputs import Deltas
from soundscene.training.neural import batches as batches_module
from soundscene.training.neural.batches import Batches
from soundscene.training.neural.loop import Trainer
from soundscene.training.neural.sampling import crop_frames
from soundscene.training.processes import launch

SYSTEMS = ["mars-type1-mono", "mars-type2-mono", "cau-deltas-resnet"]
DISTINCT_CLIPS = 64


def baseline_epoch(system, examples, clips, classes, device):
    features, frames = [Feature(system.front_end.input)], crop_frames(system, 10)
    stored = [read_features(Cache(), example, features)[0][0] for example in examples]
    planes = torch.from_numpy(np.array(stored)).contiguous()
    planes = Deltas(planes.shape[1])(planes) if system.network.deltas else planes
    labels = [classes.index(example.clip.label) for example in examples]
    loader = DataLoader(
        list(islice(cycle(zip(planes, labels, strict=True)), clips)),
        system.training.batch_size,
        shuffle=True,
        pin_memory=device.type == "cuda",
        num_workers=4 * (device.type == "cuda"),
        persistent_workers=device.type == "cuda",
    )
    network = plain_network(system, len(classes)).to(device)
    optimizer, rng = torch.optim.Adam(network.parameters()), np.random.default_rng(0)

    def epoch():
        total = 0
        for x, y in loader:
            x, y = x.to(device, non_blocking=True), y.to(device, non_blocking=True)
            first = rng.integers(x.shape[3] - frames + 1)
            x, partners = x[..., first : first + frames], torch.randperm(len(x), device=device)
            share = rng.beta(0.3, 0.3)
            logits = logits_of(network(share * x + (1 - share) * x[partners]))
            loss = share * functional.cross_entropy(logits, y)
            loss += (1 - share) * functional.cross_entropy(logits, y[partners])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.detach()
        return float(total)

    return epoch


def our_epoch(system, examples, clips, classes, fabric):
    planes, repeated = system.front_end.input, list(islice(cycle(examples), clips))
    job = Job(system, [Feature(planes)], tuple(classes), 10, 0, repeated, (), "train")
    training, none = (
        Batches(e, Feature(planes), job.labels(e), fabric.device) for e in (repeated, [])
    )
    trainer = Trainer(job, build_network(system, len(classes)), fabric, training, none)
    return lambda: trainer.run_epoch([], advance=lambda *_: None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--systems", nargs="+", default=SYSTEMS)
    parser.add_argument("--clips", type=int, default=64)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--alone", action="store_true", help="leave out the baseline")
    parser.add_argument("--from-disk", action="store_true", help="as if memory were too small")
    arguments = parser.parse_args()
    if arguments.from_disk:
        batches_module.MEMORY_BYTES = batches_module.SHARE_OF_FREE_GPU_MEMORY = 0
    manifest = load_dataset(arguments.data)
    print("| System | Baseline | soundscene | Clips a second | Ratio |\n" + "| --- " * 5 + "|")
    systems = [load_system(name) for name in arguments.systems]
    with launch(systems, arguments.device, arguments.threads) as processes:
        fabric = processes.fabric
        for system in systems:
            chosen = manifest.clips[:DISTINCT_CLIPS]
            examples = prepare(chosen, 10, [Feature(system.front_end.input)])
            work = (system, examples, arguments.clips, manifest.classes)
            contenders = {"ours": our_epoch(*work, fabric)}
            if not arguments.alone:
                contenders["baseline"] = baseline_epoch(*work, fabric.device)
            times = side_by_side(contenders, runs=arguments.runs)
            ours, theirs = times["ours"], times.get("baseline")
            ratio = f"{theirs.median / ours.median:.1f}×" if theirs else "-"
            speed = f"{arguments.clips / ours.median:,.0f}"
            print(f"| {system.name} | {theirs or '-'} | {ours} | {speed} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
