import json
from itertools import combinations, permutations

import numpy as np
import pytest

import mra
from mra import coarsening
from tests.coarsening.enumerated import CASES, THETA, by_weights, pair_chances, source, table_of

FACE_VALUE_LIMITS = {
    "uniform": [0.4, 0.3, 0.2, 0.1],
    "top2": [0.3055, 0.2618, 0.2291, 0.2036],
    "rank-proportional": [0.3855, 0.2972, 0.2065, 0.1107],
}
TOP_TWO = source(by_weights(THETA, CASES["top2"]), 10**6)


@pytest.mark.parametrize("case", CASES)
def test_the_limits_of_the_three_estimators(case):
    data = source(by_weights(THETA, CASES[case]))
    face, marginal = coarsening.fit(data, "flm"), coarsening.fit(data, "mlm")
    assert face.worths() == pytest.approx(dict(zip("abcd", FACE_VALUE_LIMITS[case], strict=True)), abs=6e-5)
    assert marginal.worths() == pytest.approx(THETA, abs=1e-4)
    truth = {f"{i}-{j}": CASES[case].get((i, j), 0) for i, j in combinations(range(1, 5), 2)}
    assert marginal.coarsening == pytest.approx(truth, abs=1e-3)
    assert marginal.convergence["converged"]
    assert marginal.ranking() == list("abcd")
    assert "scheduled by item" in marginal.table()
    for given in case, CASES[case], table_of("abcd", CASES[case]):
        known = coarsening.fit(data, "tlm", given)
        assert known.worths() == pytest.approx(THETA, abs=1e-5)
        assert not known.warnings


def test_the_example_where_face_value_puts_the_favourite_last(tmp_path):
    worths = {"a1": 0.99, "a2": 0.005, "a3": 0.005}
    table = {order: {order[1:] if order[0] == "a1" else (order[0], "a1"): 1} for order in permutations(worths)}
    data = source(pair_chances(worths, table))
    assert coarsening.fit(data, "flm").worths() == pytest.approx({"a1": 0, "a2": 0.5, "a3": 0.5}, abs=1e-6)
    known = coarsening.fit(data, "tlm", table, prior=0)
    assert known.worths() == pytest.approx(worths, abs=1e-6)
    (tmp_path / "table.json").write_text(json.dumps(known.coarsening))
    assert coarsening.fit(data, coarsening=tmp_path / "table.json").worths() == pytest.approx(worths, abs=1e-6)


def test_face_value_is_the_baseline_with_ties_weights_and_integer_labels():
    data = mra.Rankings([[1, 2], [2, 3], [{1, 3}], [3, 1], [2, 1]], weights=[1, 2.5, 3, 1, 0.2], counts=[5, 4, 3, 2, 1])
    assert coarsening.fit(data, "flm").worths() == pytest.approx(mra.plackett_luce(data), abs=1e-8)


def test_every_query_uses_the_corrected_worths_after_saving(tmp_path):
    fitted = coarsening.fit(TOP_TWO, coarsening="top2")
    fitted.save(tmp_path / "model")
    for model in fitted, mra.load(tmp_path / "model"):
        assert isinstance(model, mra.Model)
        assert model.probability(["a", "d"]) == pytest.approx(0.8, abs=1e-4)
        assert model.probability(["a", "d"], estimator="adaptive") == pytest.approx(0.8, abs=1e-4)
        assert model.probability(["a", "d"], estimator="unbiased") == pytest.approx(0.6, abs=1e-4)
        assert model.probability(list("abcd")) == pytest.approx(0.4 * 0.5 * 2 / 3, abs=1e-4)
        assert model.predict(list("dbca")) == list("abcd")
        assert "calibrate" in model.summary()
    assert coarsening.load(tmp_path / "model").to_dict() == fitted.to_dict()


@pytest.mark.parametrize("serving", [False, True])
def test_a_trained_model_gives_the_same_fit_and_is_left_alone(tmp_path, serving):
    mra.fit(TOP_TWO).save(tmp_path / "pairs", serving=serving)
    before = mra.load(tmp_path / "pairs").worths()
    for data in tmp_path / "pairs", mra.load(tmp_path / "pairs"):
        model = coarsening.fit(data, "mlm", out=tmp_path / "corrected")
        assert model.worths() == pytest.approx(THETA, abs=1e-4)
        assert model.probability(["a", "d"], estimator="adaptive") == pytest.approx(0.8, abs=1e-3)
        with pytest.raises(mra.SettingsError, match="another folder"):
            coarsening.fit(data, "mlm", out=tmp_path / "pairs")
    assert mra.load(tmp_path / "pairs").worths() == before
    with pytest.raises(mra.ModelError, match="not corrected"):
        coarsening.load(tmp_path / "pairs")


def test_top_two_on_thousands_of_items():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(2000, 5))
    pairs = rng.choice(2000, (200_000, 2), p=shares)
    model = coarsening.fit(pairs[pairs[:, 0] != pairs[:, 1]].tolist(), coarsening="top2")
    worths, errors = model.worths(), model.standard_errors()
    assert np.std([(worths[item] - shares[item]) / errors[item] for item in worths]) == pytest.approx(1, abs=0.1)
    assert (model.coarsening, model.warnings, model.convergence["converged"]) == ("top2", [], True)


def test_a_wrong_coarsening_is_reported():
    assert "schedule by item" in coarsening.fit(TOP_TWO, coarsening="rank-proportional").warnings[0]


@pytest.mark.parametrize("max_scale", [None, 2, 3])
def test_longer_rankings_are_refused(max_scale):
    data = ["a > b"] * 1000 + ["c > b > a"]
    with pytest.raises(mra.InputError, match="not pairwise"):
        coarsening.fit(mra.fit(data, max_scale=max_scale) if max_scale else data, "flm")


ONE_PAIR = {order: {tuple(item for item in order if item != "c"): 1} for order in permutations("abc")}
CHAIN = [[item, item + 1] for item in range(15)]


@pytest.mark.parametrize(
    ("data", "options", "reason"),
    [
        (TOP_TWO, {}, "Choose a method"),
        (TOP_TWO, {"method": "tlm"}, "needs the coarsening"),
        (TOP_TWO, {"method": "mlm", "coarsening": "top2"}, "takes no coarsening"),
        (TOP_TWO, {"coarsening": "unknown"}, "unrestricted coarsening cannot be estimated"),
        (TOP_TWO, {"coarsening": "top-2"}, 'Did you mean "top2"'),
        (TOP_TWO, {"coarsening": {(2, 1): 1}}, "better first"),
        (TOP_TWO, {"coarsening": "1-5=1"}, "from 1 to 4"),
        (TOP_TWO, {"coarsening": "1-2=1,1-2=2"}, "twice"),
        (TOP_TWO, {"coarsening": "1-2=nan"}, "0 or more"),
        (TOP_TWO, {"coarsening": {(1, 2): 0}}, "no weight"),
        (TOP_TWO, {"coarsening": [1, 2]}, "4 by 4 matrix"),
        (TOP_TWO, {"coarsening": {"a>b>c>d": {"a>b": 1}}}, "1 of the 24"),
        (TOP_TWO, {"coarsening": {"a>b>c>d": {"b>a": 1}}}, "better first"),
        (TOP_TWO, {"coarsening": {"a>b>c>d": {"a>b": 0.5}}}, "add up to 0.5"),
        (TOP_TWO, {"coarsening": {"a>b>c>e": {"a>b": 1}}}, '"e" is not an item'),
        (["a > b", "a > c"], {"coarsening": ONE_PAIR}, "never reveals"),
        (["a > b", "b > a"], {"method": "mlm"}, "at least 3"),
        (["a > b", "b > c"], {"method": "flm", "prior": 0}, "No plain"),
        (["a > b", "a > c"], {"coarsening": "top2", "prior": 0}, "No plain"),
        (["a > b", "a > c"], {"coarsening": "rank-proportional", "prior": 0}, "No plain"),
        (CHAIN, {"method": "mlm"}, "up to 14 items"),
        (CHAIN, {"coarsening": "rank-proportional"}, "up to 14 items"),
    ],
)
def test_refusals_give_their_reason(data, options, reason):
    with pytest.raises(mra.MRAError, match=reason):
        coarsening.fit(data, **options)


def test_a_table_that_hides_an_item_is_refused(tmp_path):
    header = "# DATA TYPE: soi\n# NUMBER ALTERNATIVES: 3\n"
    names = "".join(f"# ALTERNATIVE NAME {number}: {name}\n" for number, name in enumerate("abc", 1))
    (tmp_path / "pairs.soi").write_text(f"{header}{names}5: 1,2\n3: 2,1\n")
    with pytest.raises(mra.FitError, match="does not identify"):
        coarsening.fit(mra.read(tmp_path / "pairs.soi", unranked="ignore"), coarsening=ONE_PAIR)


def test_a_matrix_is_read_as_weights():
    matrix = np.triu(8 - np.add.outer(np.arange(1, 5), np.arange(1, 5)), 1)
    data = source(by_weights(THETA, CASES["rank-proportional"]))
    assert coarsening.fit(data, coarsening=matrix).worths() == pytest.approx(THETA, abs=1e-5)
