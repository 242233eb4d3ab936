"""The suite's baselines: BARGAIN for the share of rows reviewed, and ASReview for the order of screening.

Reads {"texts", "labels", "answers", "sought"} as JSON on stdin. `answers` has each row's first suggestion and its
confidence. Prints, for each baseline, the share of the rows that it had reviewed under each of five seeds.
"""

import json
import math
import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from asreview import ActiveLearningCycle, Simulate
from asreview.models.models import get_ai_config
from asreview.models.queriers import TopDown
from asreview.models.stoppers import IsFittable
from BARGAIN import BARGAIN_A, BARGAIN_R, Oracle, Proxy

TARGET = 0.95
RISK = 0.05
SEEDS = range(1, 6)


def models(
    answer: Callable[[int], tuple[object, float]], truth: Callable[[int], object]
) -> tuple[Proxy, Oracle, set[int]]:
    """A proxy and an oracle over row numbers, and the rows that the oracle has been asked about."""
    asked: set[int] = set()

    def ask(row: str, suggested: object) -> tuple[bool, object]:
        asked.add(int(row))
        return truth(int(row)) == suggested, truth(int(row))

    proxy, oracle = Proxy(verbose=False, max_workers=1), Oracle(verbose=False, max_workers=1)
    proxy.proxy_func, oracle.oracle_func = lambda row: answer(int(row)), ask
    return proxy, oracle, asked


def shuffled(rows: int, seed: int) -> list[int]:
    return [int(row) for row in np.random.default_rng(seed).permutation(rows)]


def bargain_accuracy(labels: list[str], answers: list[tuple[str, float]], seed: int) -> float:
    proxy, oracle, asked = models(lambda row: answers[row], lambda row: labels[row])
    rows = [str(row) for row in shuffled(len(labels), seed)]
    BARGAIN_A(proxy, oracle, target=TARGET, delta=RISK, verbose=False, seed=seed).process(rows)
    return len(asked) / len(labels)


def bargain_recall(labels: list[str], answers: list[tuple[str, float]], sought: str, seed: int) -> float:
    """It returns a set that has enough of the sought rows, which a person then has to go through, as in loupe."""

    def answer(row: int) -> tuple[bool, float]:
        label, confidence = answers[row]
        return True, confidence if label == sought else 1 - confidence

    proxy, oracle, asked = models(answer, lambda row: labels[row] == sought)
    rows = shuffled(len(labels), seed)
    found = BARGAIN_R(proxy, oracle, target=TARGET, delta=RISK, seed=seed).process([str(row) for row in rows])
    return len(asked | {rows[i] for i in found}) / len(labels)


def asreview_to_find(texts: list[str], labels: list[str], sought: str, seed: int) -> float:
    """Its default model, from no prior knowledge. It is told when it has found enough, and proves nothing."""
    rows = shuffled(len(labels), seed)
    records = pd.DataFrame({"title": "", "abstract": [texts[row] for row in rows]})
    included = pd.Series([int(labels[row] == sought) for row in rows])
    enough = math.ceil(included.sum() * TARGET)

    class Enough:
        def stop(self, results: pd.DataFrame, _labels: object) -> bool:
            return bool(results["label"].sum() >= enough)

    cycles = [
        ActiveLearningCycle(querier=TopDown(), stopper=IsFittable()),
        ActiveLearningCycle.from_meta(get_ai_config("elas_u4")["value"]),
    ]
    simulation = Simulate(records, included, cycles, stopper=Enough(), print_progress=False)
    simulation.review()
    return len(simulation._results) / len(labels)


def main() -> None:
    given = json.load(sys.stdin)
    out, sys.stdout = sys.stdout, sys.stderr
    labels, sought = given["labels"], given["sought"]
    answers = [(label, confidence) for label, confidence in given["answers"]]
    if sought is None:
        shares = {"BARGAIN, accuracy": [bargain_accuracy(labels, answers, seed) for seed in SEEDS]}
    else:
        shares = {
            "BARGAIN, recall": [bargain_recall(labels, answers, sought, seed) for seed in SEEDS],
            "ASReview, 95% found after": [asreview_to_find(given["texts"], labels, sought, seed) for seed in SEEDS],
        }
    json.dump(shares, out)


if __name__ == "__main__":
    main()
