"""`mra report`."""

import argparse

from mra.cli.flags import add_engine, add_flags, add_model, given_flags, model_from, source_from
from mra.engines.options import EngineOptions
from mra.progress import log
from mra.readers.options import ReadOptions
from mra.settings import EvaluationOptions


def report_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--out", required=True, metavar="FILE", help="the HTML file to write")
    parser.add_argument(
        "--items", action="append", nargs="+", metavar="ITEM", help="show every order of these 2 to 7 items; repeats"
    )
    parser.add_argument("--title", metavar="TEXT", help="(default: from the name of the model's input)")
    parser.add_argument("--test", action="append", metavar="FILE", help="score on this, and do not train again")
    parser.add_argument("--no-evaluate", action="store_true", help="leave out accuracy and calibration, the slow part")
    add_flags(parser, EvaluationOptions, "evaluation", ("work",))
    add_flags(parser, ReadOptions, "reading --test")
    add_engine(parser)


def report(arguments: argparse.Namespace) -> None:
    location = model_from(arguments, short_names=bool(arguments.items)).report(
        arguments.out,
        arguments.items or (),
        title=arguments.title,
        test=source_from(arguments, arguments.test) if arguments.test else None,
        evaluate=not arguments.no_evaluate,
        **given_flags(arguments, EvaluationOptions, EngineOptions),
    )
    log.info(f"report: written to {location}")
