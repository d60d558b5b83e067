"""Tells classes apart by the embeddings of their examples, by ridge regression with a Gaussian kernel.

The constants were chosen by cross-validation on the training rows of three sets; see docs/measurements.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

_NARROWNESS, _RIDGE = 2.0, 0.3
# With this factor on the scores, a confidence is about the share of such answers that are right.
_SHARPNESS = 20.0
# "None of these" scores this much. Without it, a text like no example would still be sure of one of two classes.
_NO_CLASS = 0.15


@dataclass(frozen=True)
class Prediction:
    label: int
    confidence: float
    # These are the indexes of this class's examples, the most similar first.
    nearest: list[int]


class Classifier:
    """Fits itself when it is made, in time that grows with the cube of the examples, so make it in a thread."""

    def __init__(self, vectors: Sequence[ArrayLike], labels: Sequence[int], floor: float) -> None:
        """`labels` count from 0. `floor` is the cosine of unrelated texts, from which similarity is measured."""
        self._vectors, self._labels = _unit(vectors), np.array(labels)
        self._narrowness = _NARROWNESS / (1 - floor)
        kernel = self._kernel(self._vectors @ self._vectors.T)
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        wanted = (self._labels[:, None] == np.arange(max(labels) + 1)).astype("float32")
        self._weights = np.linalg.solve(kernel, wanted)

    def guesses(self, vector: ArrayLike, count: int) -> list[Prediction]:
        """Return the `count` likeliest classes, the likeliest first."""
        # einsum avoids matrix products, whose threads cost more to wake than the sums take.
        cosines = np.einsum("ij,j->i", self._vectors, _unit(vector))
        scores = np.einsum("i,ij->j", self._kernel(cosines), self._weights).astype("float64")
        odds = np.exp(_SHARPNESS * (scores - _NO_CLASS))
        confidences, by_likeness = odds / (1 + odds.sum()), np.argsort(-cosines, kind="stable")
        return [
            Prediction(int(label), float(confidences[label]), by_likeness[self._labels[by_likeness] == label].tolist())
            for label in np.argsort(-scores, kind="stable")[:count]
        ]

    def _kernel(self, cosines: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.exp(self._narrowness * (cosines - 1))


def _unit(vectors: ArrayLike | Sequence[ArrayLike]) -> NDArray[np.float32]:
    values = np.asarray(vectors, "float32")
    return values / np.linalg.norm(values, axis=-1, keepdims=True)
