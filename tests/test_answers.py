"""The verdict on a reader's answer, through the cell that the solution's key writes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarelogit.teaching import answer_key, output
from rarelogit.teaching.answers import VERDICT_MIME_TYPE


def cell_for(answer, **options):
    bundles = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(output, "display", lambda bundle, **_: bundles.append(bundle))
        answer_key("the answer", answer, **options)
    return bundles[0][VERDICT_MIME_TYPE]


def judged(attempt, answer, **options):
    said = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("builtins.print", said.append)
        exec(cell_for(answer, **options).replace("= ...", "= attempt"), {"attempt": attempt})
    return said[0]


@given(
    answer=st.floats(-1e6, 1e6),
    rtol=st.sampled_from([0, 1e-6, 0.01, 0.2]),
    atol=st.sampled_from([1e-6, 0.5]),
    inside=st.floats(-0.99, 0.99),
    outside=st.sampled_from([-100, -1.15, 1.15, 3]),
)
def test_the_tolerance_is_the_stated_one(answer, rtol, atol, inside, outside):
    tolerance = atol + rtol * abs(answer)
    assert judged(answer + inside * tolerance, answer, rtol=rtol, atol=atol).startswith("Right")
    assert judged(answer + outside * tolerance, answer, rtol=rtol, atol=atol).startswith("Not yet")


@pytest.mark.parametrize(
    ("attempt", "answer", "said"),
    [
        (..., 1, "No answer yet."),
        (np.nan, 1, "No answer yet: the result is NaN."),
        ([(np.nan, np.nan), np.full(2, np.nan)], np.eye(2), "No answer yet: the result is NaN."),
        (np.nan, [1, 2], "No answer yet: the result is NaN."),
        ([1, np.nan], [1, 2], "Not yet: nan in position [1] is not within 1% of the answer."),
        ([], [1, 2], "Not yet: the answer is a list of 2 numbers."),
        (1e-16, 0, "Right, to within 1%."),
        ([2.5], 2.5, "Right, to within 1%."),
        (-2.5, 2.5, "Not yet: -2.5 is not within 1% of the answer."),
        (np.inf, 2.5, "Not yet: inf is not within 1% of the answer."),
        (None, 2.5, "Not yet: the answer is one number."),
        ("two", 2.5, "Not yet: the answer is one number."),
        (abs, 2.5, "Not yet: the answer is one number."),
        (1, [1, 1], "Not yet: the answer is a list of 2 numbers."),
        ([1, 0, 0, 1], np.eye(2), "Not yet: the answer is an array of shape (2, 2)."),
        ([1, 3, 2], [1, 2, 3], "3 in position [1] is not within 1% of the answer. 1 of 3 values"),
    ],
)
def test_numbers(attempt, answer, said):
    assert said in judged(attempt, answer)


def test_functions():
    def factor(beta, k):
        return 1 + (1 + beta @ beta) / k

    at = [([0.0], 2), (np.array([1.0]), np.int64(5))]
    assert judged(lambda b, k: (k + 1 + np.sum(b**2)) / k, factor, at=at).startswith("Right")
    assert "1.2, for the arguments ([1.0], 5), is" in judged(lambda b, k: 1 + 1 / k, factor, at=at)
    assert "a function that returns one number" in judged(lambda b, k: None, factor, at=at)
    assert judged(lambda b, k: np.nan, factor, at=at).startswith("No answer yet")
    assert "is a function." in judged(1.5, factor, at=at)


def test_the_key_hides_the_answer_and_ignores_its_last_bits():
    assert "2730" not in cell_for(2730)
    for answer in (0.0, 0.25, 1.0, 2730.0):
        for options in ({}, {"rtol": 0, "atol": 0.5}):
            assert len({cell_for(answer + noise, **options) for noise in (-1e-13, 0, 1e-13)}) == 1


@pytest.mark.parametrize(
    ("answer", "options"),
    [(np.nan, {}), ([], {}), (abs, {}), (1, {"at": [(1,)]}), (1, {"atol": 0}), (1, {"rtol": 1})],
)
def test_a_key_that_could_not_work_is_refused(answer, options):
    with pytest.raises((TypeError, ValueError)):
        answer_key("the answer", answer, **options)
