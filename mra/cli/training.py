"""`mra train`, and its stages one at a time."""

import argparse
from collections.abc import Sequence

from mra.cli.flags import (
    add_engine,
    add_flags,
    add_inputs,
    add_model,
    engine_from,
    given_flags,
    source_from,
)
from mra.progress import log
from mra.settings import Settings


def train_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="the model's folder or URI")
    add_flags(parser, Settings, "model")
    add_inputs(parser)
    add_engine(parser)


ingest_arguments = train_arguments


def train(arguments: argparse.Namespace, only_ingest: bool = False) -> None:
    from mra.stages import pipeline

    settings, source = Settings(**given_flags(arguments, Settings)), source_from(arguments)
    with engine_from(arguments) as engine:
        pipeline.train(source, arguments.out, settings, engine, only_ingest)
    log.info(f"Next: mra count {arguments.out}" if only_ingest else f"Next: mra query {arguments.out} ITEM ITEM...")


def ingest(arguments: argparse.Namespace) -> None:
    train(arguments, only_ingest=True)


def _stage_arguments(parser: argparse.ArgumentParser, *settings: str) -> None:
    add_model(parser)
    if settings:
        add_flags(parser, Settings, "model (default: as given to ingest)", settings)
    add_engine(parser)


def _resume(arguments: argparse.Namespace, stages: Sequence[str]) -> None:
    from mra.stages import pipeline

    with engine_from(arguments) as engine:
        manifest = pipeline.resume(arguments.model, stages, engine, **given_flags(arguments, Settings))
    if left := manifest.remaining:
        log.info(f"Next: mra {left[0]} {arguments.model}")


def count_arguments(parser: argparse.ArgumentParser) -> None:
    _stage_arguments(parser, "max_scale")


def count(arguments: argparse.Namespace) -> None:
    _resume(arguments, ["count"])


def transform_arguments(parser: argparse.ArgumentParser) -> None:
    _stage_arguments(parser)
    parser.add_argument("--calibrate", action=argparse.BooleanOptionalAction, help="go on to calibrate the model")


def transform(arguments: argparse.Namespace) -> None:
    _resume(arguments, ["transform", "calibrate"] if arguments.calibrate else ["transform"])


def calibrate_arguments(parser: argparse.ArgumentParser) -> None:
    _stage_arguments(parser, "estimator", "prior", "strengths", "segments")


def calibrate(arguments: argparse.Namespace) -> None:
    _resume(arguments, ["calibrate"])
