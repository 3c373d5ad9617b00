"""Train a system: its members one after another, then join, calibrate and save them."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

from lightning_fabric import Fabric

from soundscene.errors import DatasetError, UsageError
from soundscene.evaluation.tuning import calibrate, calibrated_like
from soundscene.model import Model, check_destination, join, load
from soundscene.systems import Ensemble, System
from soundscene.training.cache import Example, FeatureCache
from soundscene.training.job import Job, clips_of, fingerprint
from soundscene.training.member import train_member
from soundscene.training.networks import build_network
from soundscene.training.order import Order
from soundscene.training.preparation import prepare, window_for
from soundscene.training.workshop import find_member, holds_run, occupy, workshop_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    order: Order
    fabric: Fabric
    cache: FeatureCache

    def complete(self) -> Model:
        order = self.order
        for system in order.members:
            build_network(system, classes=2)
        window_seconds, examples = self._examples()
        classes = self._classes(examples)
        training_side = set(order.training_side)
        first = [example for example in examples if example.clip in training_side]
        jobs = [
            Job(
                system, classes, window_seconds, order.seed, first, (), order.init, order.teacher
            ).with_validation()
            for system in order.members
        ]
        identity = fingerprint(
            [job.fingerprint for job in jobs],
            (order.system.name, order.weights, order.fusion, order.train_on),
            [(example.sound, example.clip.label) for example in examples],
        )

        # A workshop beside the finished model is left by a kill in the run's last moment.
        may_keep = order.keep_finished or workshop_of(order.out).exists()
        finished = may_keep and holds_run(order.out, identity)
        if not finished:
            if order.keep_finished and order.out.exists() and not order.overwrite:
                raise UsageError(
                    f"{order.out} was trained with other data or settings. "
                    "Choose another --out, or pass --overwrite."
                )
            check_destination(order.out, overwrite=order.overwrite)
        self.fabric.barrier()
        with occupy(order.out, identity) if self.fabric.is_global_zero else nullcontext():
            if not finished:
                model = self._train(jobs, examples).changed(fingerprint=identity)
                if self.fabric.is_global_zero:
                    model.save(order.out, overwrite=order.overwrite)
            self.fabric.barrier()
        return load(order.out, threads=order.threads)

    def _examples(self) -> tuple[float, list[Example]]:
        order, fabric = self.order, self.fabric
        window_seconds = window_for(order.members, order.training_side)
        planes = [plane for system in order.members for plane in system.front_end.planes]
        if fabric.world_size > 1:
            # Each process fills the cache with its share; faults are raised by all of them below.
            share = order.clips[fabric.global_rank :: fabric.world_size]
            with suppress(DatasetError):
                prepare(share, window_seconds, planes, self.cache, threads=order.threads)
            fabric.barrier()
        examples = prepare(
            order.clips,
            window_seconds,
            planes,
            self.cache,
            skip_unreadable=order.skip_unreadable,
            threads=order.threads,
            scheduler=order.scheduler,
        )
        # The order of a table's rows must not change the model.
        return window_seconds, sorted(examples, key=lambda e: (e.clip.label, e.sound))

    def _classes(self, examples: Sequence[Example]) -> tuple[str, ...]:
        classes = tuple(sorted({example.clip.label for example in examples}))
        if lost := sorted({clip.label for clip in self.order.clips} - set(classes)):
            raise DatasetError(
                f"No clip of {', '.join(lost)} can be used: they are silent or unreadable. "
                "Add recordings, or remove the class."
            )
        return classes

    def _train(self, jobs: Sequence[Job], examples: Sequence[Example]) -> Model:
        members = [self._member(job) for job in jobs]
        model = self._join(members)
        in_common = set.intersection(*(set(clips_of(job.validation)) for job in jobs))
        if in_common:
            if self.fabric.is_global_zero:
                model = calibrate(
                    model, [c for c in clips_of(jobs[0].validation) if c in in_common]
                )
        elif inherited := jobs[0].inherited_calibration:
            log.info("No new clips could be held out, so the earlier calibration is kept.")
            model = model.changed(calibration=inherited)
        else:
            log.warning(
                "No clips were held out, so the model is uncalibrated: its confidence is not a "
                "probability, and it never says `unfamiliar`. Add recordings from more places."
            )
        if self.order.train_on == "train" or all(
            len(job.training) == len(examples) for job in jobs
        ):
            return model

        again = [
            replace(
                job,
                training=examples,
                validation=(),
                trained_on=self.order.train_on,
                validated=member.spec.members[0].origin,
            )
            for job, member in zip(jobs, members, strict=True)
        ]
        return calibrated_like(self._join([self._member(job) for job in again]), model)

    def _member(self, job: Job) -> Model:
        out, system = self.order.out, job.system
        workshop = workshop_of(out)
        self.fabric.barrier()
        found = find_member(job.fingerprint, workshop)
        if isinstance(self.order.system, Ensemble) or self.order.keep_finished:
            found = found or find_member(job.fingerprint, workshop.parent)
        self.fabric.barrier()
        if found:
            log.info("Reusing the finished %s.", system.name)
            return found.changed(window_seconds=job.window_seconds)

        log.info("%s", _announcement(system, job, self.fabric))
        state_file = workshop / f"{job.fingerprint}.state"
        model = train_member(job, self.cache, self.fabric, state_file)
        if self.fabric.is_global_zero:
            model.save(workshop / job.fingerprint, overwrite=True)
            state_file.unlink(missing_ok=True)
        return model

    def _join(self, members: Sequence[Model]) -> Model:
        order = self.order
        joined = join(members, weights=order.weights, fusion=order.fusion, name=order.system.name)
        return load(joined, threads=order.threads)


def _announcement(system: System, job: Job, fabric: Fabric) -> str:
    held_out = f", {len(clips_of(job.validation))} held out" if job.validation else ""
    again = " again," if job.validated else ""
    return (
        f"Training {system.name}{again} on {len(clips_of(job.training))} clips of "
        f"{len(job.classes)} classes{held_out} ({fabric.device.type})."
    )
