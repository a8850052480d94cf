"""The distribution and the best ranking for every row of a table of subsets."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import factorial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from mra.arrow import from_bytes, to_bytes, whole
from mra.core import losses
from mra.core.adaptive import Observed
from mra.core.arrays import Array, run_starts, slices
from mra.core.conditions import condition
from mra.engines.engine import Block, Engine, Shared
from mra.errors import QueryError
from mra.models import questions
from mra.models.estimators import Estimator, sets_at_once
from mra.models.prediction import rank_by_pairs
from mra.models.segments import Audience
from mra.models.trained import Trained
from mra.stages.lookup import Answered, Chunk, Lookup
from mra.stages.query.rows import EVERYONE, GROUP, QueryRows, flat_items
from mra.stages.query.sheet import ORDERS, Sheet, answer_schema

R = TypeVar("R")

_CHUNK_VALUES = 1 << 22
_ROW_VALUES = 8  # what a row costs besides its distribution


@dataclass(frozen=True)
class QueryJob:
    """What every task of the job needs."""

    model: Shared[tuple[Trained, Estimator]]
    lookup: Lookup
    loss: str
    given: list[int]
    audience: Audience | None

    @classmethod
    def of(
        cls,
        trained: Trained,
        estimator: Estimator,
        loss: str,
        given: questions.Given,
        audience: Audience | None,
        engine: Engine,
    ) -> "QueryJob":
        pairs = questions.given_pairs(trained.vocabulary, given)
        table = trained.all_coefficients
        own = trained.require_segments().strengths if table is not trained.coefficients and not estimator.signed else ()
        lookup = Lookup(engine.broadcast(table), sorted({*estimator.scales, *own}))
        return cls(engine.broadcast((trained, estimator)), lookup, questions.check_loss(loss), pairs, audience)

    def run(self, parts: Sequence[Any], deliver: Callable[[str, pa.Table], R], engine: Engine) -> list[R]:
        """Answer the parts of `read_subsets`. `deliver` gets each table of answers, under names that sort in order."""

        def finish(answered: Answered) -> R:
            return deliver(f"{answered.task:05}-{answered.number:05}", self.answers(answered))

        def ask(task: tuple[int, Any]) -> Iterator[tuple[int, Block]]:
            return self.ask(task[0], [task[1].read()])

        return engine.shuffle("query", ask, list(enumerate(parts)), *self.lookup.rounds(len(parts), finish))

    def ask(self, task: int, tables: Iterable[pa.Table]) -> Iterator[tuple[int, Block]]:
        return self.lookup.ask(task, (self._chunk(piece) for table in tables for piece in _pieces(table)))

    def _chunk(self, table: pa.Table) -> Chunk:
        trained = self.model.value[0]
        rows = QueryRows(table, trained, self.given, self.audience)
        groups, large = list(rows.groups()), rows.large_rows()
        payload: Block = {
            "table": np.frombuffer(to_bytes(table), np.uint8),
            "faults": rows.faults,
            "messages": np.frombuffer(json.dumps(rows.messages).encode(), np.uint8),
            "large": large,
            "codes": rows.items.codes if len(large) else large,
        }
        sets = [group.sets for group in groups]
        if rows.audience:
            payload |= {"whom": rows.whom, "weights": rows.audience.weights}
        if rows.audience and rows.audience.groups is not None:
            payload["groups"] = rows.audience.groups
        for number, group in enumerate(groups):
            payload |= {f"rows/{number}": group.rows, f"asked/{number}": group.asked, f"given/{number}": group.given}
            if group.whom == GROUP:
                payload[f"own/{number}"] = np.array(len(sets))
                sets.append(trained.require_segments().own_codes(group.sets, payload["groups"][group.rows]))
        return Chunk(sets, payload)

    def answers(self, answered: Answered) -> pa.Table:
        payload = answered.chunk.payload
        table = from_bytes(payload["table"])
        sheet = Sheet(table, payload["faults"].copy(), json.loads(payload["messages"].tobytes()))
        for number in range(sum(name.startswith("rows/") for name in payload)):
            self._answer_group(answered, number, sheet)
        for row in payload["large"].tolist():
            self._rank_large(
                row,
                payload["codes"][sheet.starts[row] :][: sheet.lengths[row]],
                _audience(payload, np.array([row])),
                sheet,
            )
        return sheet.finished()

    def _answer_group(self, answered: Answered, number: int, sheet: Sheet) -> None:
        trained, estimator = self.model.value
        sets = answered.chunk.sets[number]
        rows, asked, given = (answered.chunk.payload[f"{name}/{number}"] for name in ("rows", "asked", "given"))
        for piece in slices(len(rows), sets_at_once(len(sets))):
            observe = partial(_observed, answered, number, piece)
            joint = trained.estimate(sets[:, piece], estimator, _audience(answered.chunk.payload, rows[piece]), observe)
            places = np.vstack([asked[:, piece], given[:, piece]])
            starts = run_starts(places).tolist()
            values = np.empty((factorial(len(asked)), joint.shape[1]))
            for start, stop in zip(starts, [*starts[1:], None], strict=True):
                alike = tuple(places[:, start].tolist())
                values[:, start:stop] = condition(
                    joint[:, start:stop], len(sets), alike[: len(asked)], alike[len(asked) :]
                )
            codes = np.take_along_axis(sets[:, piece], asked[:, piece], axis=0)
            expected = losses.expected_loss(len(asked), self.loss, values)
            sheet.fill(
                rows[piece], values, losses.best(expected, trained.vocabulary.alphabetical.take(codes)), len(asked)
            )
            if len(given):
                sheet.mark(rows[piece][np.isnan(values[0])], questions.NO_CHANCE)

    def _rank_large(self, row: int, codes: Array, audience: Audience | None, sheet: Sheet) -> None:
        trained, estimator = self.model.value
        try:
            if self.loss != "kendall":
                raise QueryError(questions.too_many(len(codes), False))
            distinct, counts = np.unique(codes, return_counts=True)
            if len(distinct) < len(codes):
                raise QueryError(questions.named_twice(trained.vocabulary.name(int(distinct[counts.argmax()]))))
            ranking = rank_by_pairs(trained, codes.tolist(), estimator, audience)[0]
        except QueryError as error:
            sheet.mark(np.array([row]), str(error))
        else:
            start = sheet.starts[row]
            sheet.picks[start : start + len(codes)] = start + np.argsort(codes)[np.searchsorted(distinct, ranking)]


def _audience(payload: Block, rows: Array) -> Audience | None:
    """Of some rows that are all about the same kind of people."""
    if "whom" not in payload or payload["whom"][rows[0]] == EVERYONE:
        return None
    return Audience(payload["weights"], payload["groups"] if payload["whom"][rows[0]] == GROUP else None)[rows]


def _observed(
    answered: Answered, number: int, piece: slice, scales: Sequence[int], group: int | None
) -> dict[int, Observed]:
    return answered.observed(number if group is None else int(answered.chunk.payload[f"own/{number}"]), piece, scales)


def _pieces(table: pa.Table) -> Iterator[pa.Table]:
    """Rows of seven items have 5,040 values each, so chunks are cut by the size of their answers."""
    answer_schema(table.schema)
    work = np.cumsum(ORDERS.take(flat_items(whole(table["items"]))[1], mode="clip") + _ROW_VALUES)
    starts = run_starts([work // _CHUNK_VALUES]).tolist() or [0]
    return (table[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True))
