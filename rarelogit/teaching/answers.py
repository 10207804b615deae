"""A verdict on a reader's answer to an exercise, from a key that does not show the answer.

The key holds a hash of each number's place on a grid. An answer is right if a place near its own
has that hash. Trying many answers still finds it, so this is for practice and not for marks.
"""

import hashlib
import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rarelogit.teaching import output

#: The output of `answer_key` holds, under this type, the cell that the reader's notebook gets.
VERDICT_MIME_TYPE = "text/x-verdict"
# Steps of the grid in one tolerance. An answer up to one step beyond it may be accepted too.
STEPS = 10
# Keeps round numbers off the grid's lines, where their last bit would decide the key.
GRID_SHIFT = 1 / math.pi
ROUNDING_ERROR = 1e-9
LINE_WIDTH = 88

Answer = ArrayLike | Callable[..., ArrayLike]
Arguments = Sequence[tuple[ArrayLike, ...]]


def answer_key(
    question: str,
    answer: Answer,
    *,
    at: Arguments | None = None,
    rtol: float = 0.01,
    atol: float = ROUNDING_ERROR,
) -> None:
    """Record a solution's answer, so that readers can test theirs with `verdict`.

    Parameters
    ----------
    question : str
        What the reader is to give, in plain text, with its order and units. Readers see it.
    answer : array_like or callable
        The number, the array or the function that the solution has worked out.
    at : sequence of tuples, optional
        For a function, the arguments at which the reader's is tried: numbers or short lists.
    rtol, atol : float
        An answer is right within ``atol + rtol * abs(answer)``.
    """
    if callable(answer) != bool(at):
        raise TypeError("a function needs at=[(arguments), ...], and only a function takes it")
    if not (0 <= rtol <= 0.5 and atol > 0):
        raise ValueError(f"rtol must be from 0 to 0.5 and atol above 0, not {rtol} and {atol}")
    values = np.asarray(_evaluate(answer, at), dtype=float)
    if values.size == 0 or not np.isfinite(values).all():
        raise ValueError(f"answer must be one or more finite numbers, not {values}")
    if output.building_book():
        return

    hashes = [_hash(i, _place(value, rtol, atol)) for i, value in enumerate(values.flat)]
    options: dict[str, Any] = {"rtol": rtol, "atol": atol}
    if at:
        options["at"] = [tuple(np.asarray(each).tolist() for each in call) for call in at]
    options["key"] = np.reshape(hashes, values.shape).tolist()
    ask = f"Test your answer. In place of the dots, put {question}."
    cell = [
        "from rarelogit.teaching import verdict\n",
        textwrap.fill(ask, LINE_WIDTH, initial_indent="# ", subsequent_indent="# "),
        "my_answer = ...\n",
        textwrap.fill(
            f"verdict(my_answer, {', '.join(f'{k}={v!r}' for k, v in options.items())})",
            LINE_WIDTH,
            subsequent_indent=" " * len("verdict("),
            break_on_hyphens=False,
        ),
    ]
    shown = np.array2string(values.round(9) + 0.0, formatter={"float_kind": "{:.4g}".format})
    bundle = {"text/plain": f"Answer: {shown}", VERDICT_MIME_TYPE: "\n".join(cell)}
    output.display(bundle, raw=True)


def verdict(
    answer: Any, *, key: ArrayLike, rtol: float, atol: float, at: Arguments | None = None
) -> None:
    """Print whether an answer to an exercise is right. The notebook supplies the other arguments.

    Examples
    --------
    >>> verdict(..., key="0123456789", rtol=0.01, atol=1e-9)
    No answer yet.
    >>> verdict(2.5, key="0123456789", rtol=0.01, atol=1e-9)
    Not yet: 2.5 is not within 1% of the answer.
    """
    print(_judge(answer, np.asarray(key), rtol, atol, at))


def _judge(answer: Any, key: np.ndarray, rtol: float, atol: float, at: Arguments | None) -> str:
    if answer is ...:
        return "No answer yet."
    if callable(answer) != bool(at):
        return f"Not yet: the answer is {'a function' if at else _form(key.shape)}."
    given = _evaluate(answer, at)
    form = f"a function that returns {_form(key.shape[1:])}" if at else _form(key.shape)
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        return f"Not yet: the answer is {form}."
    # NumPy reads None as NaN, but None comes from a function that returns nothing.
    returned_none = None in np.asarray(given, dtype=object)
    if values.size and np.isnan(values).all() and not returned_none:
        return "No answer yet: the result is NaN. Replace the placeholder, or look for a 0/0."
    if values.squeeze().shape != key.squeeze().shape or returned_none:
        return f"Not yet: the answer is {form}."

    values = values.reshape(key.shape)
    pairs = enumerate(zip(values.flat, key.flat, strict=True))
    right = np.reshape([_matches(i, *pair, rtol, atol) for i, pair in pairs], key.shape)
    bounds = [f"{100 * rtol:g}%"] * (rtol > 0) + [f"{atol:g}"] * (atol > ROUNDING_ERROR or not rtol)
    within = f"within {' plus '.join(bounds)}"
    if right.all():
        return f"Right, to {within}."
    first = tuple(np.argwhere(~right)[0].tolist())
    which = f"{values[first]:.6g}"
    if position := first[1:] if at else first:
        which += f" in position {list(position)}"
    if at:
        which += f", for the arguments ({', '.join(map(repr, at[first[0]]))}),"
    count = f" {right.sum()} of {right.size} values are right." if right.size > 1 else ""
    return f"Not yet: {which} is not {within} of the answer.{count}"


def _evaluate(answer: Any, at: Arguments | None) -> Any:
    if not at:
        return answer
    return [answer(*(np.array(a) if np.ndim(a) else a for a in call)) for call in at]


def _form(shape: tuple[int, ...]) -> str:
    if len(shape) > 1:
        return f"an array of shape {shape}"
    return f"a list of {shape[0]} numbers" if shape else "one number"


def _place(value: float, rtol: float, atol: float) -> int:
    """The number of steps from zero to the value, where STEPS of them make one tolerance."""
    size = math.log1p(rtol * abs(value) / atol) / rtol if rtol else abs(value) / atol
    return math.floor(STEPS * math.copysign(size, value) + GRID_SHIFT)


def _matches(index: int, value: float, key: str, rtol: float, atol: float) -> bool:
    if not abs(value) < 1e200:
        return False
    slack = atol + rtol * abs(value)
    # The answers of which this value is within the tolerance lie between these two.
    ends = [value + sign * slack / (1 - sign * np.sign(value) * rtol) for sign in (-1, 1)]
    low, high = (_place(end, rtol, atol) for end in ends)
    return any(_hash(index, place) == key for place in range(low, high + 1))


def _hash(index: int, place: int) -> str:
    return hashlib.sha256(f"{index} {place}".encode()).hexdigest()[:10]
