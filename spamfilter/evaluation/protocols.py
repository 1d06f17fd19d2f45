"""Score every message with a real `Filter`, and with the baseline, before either has learned it."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from spamfilter.api import Filter, Lesson
from spamfilter.bayes.method import WEIGHTED, Method
from spamfilter.evaluation import baseline
from spamfilter.evaluation.corpus import Corpus
from spamfilter.evaluation.metrics import Scores
from spamfilter.evaluation.spool import Sample, Spool

MESSAGES_WORTH_WORKERS = 500
"""Smaller corpora are scored in this process, as a worker takes over a second to start."""

Advance = Callable[[int], object]
"""A progress callback, which gets the number of messages scored since its last call."""


class Run(NamedTuple):
    """The log-odds of a corpus's messages, in its order."""

    ours: dict[Method, Scores]
    baseline: Scores


def replay(corpus: Corpus, methods: Sequence[Method], advance: Advance) -> Run:
    """From an empty model, classify each message and then learn its label."""
    spool, samples = corpus.spool, corpus.samples
    scores: dict[Method, list[float]] = {method: [] for method in methods}
    with _filters(spool, methods) as filters:
        learner = next(iter(filters.values()))
        for sample, raw in spool.read(samples):
            for method, model in filters.items():
                scores[method].append(model.classify(raw).log_odds)
            learner.learn(raw, sample.label)
            advance(1)
    ours = {method: np.array(own) for method, own in scores.items()}
    return Run(ours, baseline.replay(spool, samples))


def cross_validate(
    corpus: Corpus, methods: Sequence[Method], jobs: int, advance: Advance, thinning: int = 1
) -> Run:
    """Score each fold after learning the others, or one in `thinning` of their messages."""
    samples, folds = corpus.samples, corpus.folds or 0
    # The samples are sorted by class and identity, so dealing them gives fair, stratified folds.
    tasks = (
        delayed(_fold)(
            corpus.spool,
            [sample for i, sample in enumerate(samples) if i % folds != fold][::thinning],
            samples[fold::folds],
            methods,
        )
        for fold in range(folds)
    )
    run = Run({method: np.empty(len(samples)) for method in methods}, np.empty(len(samples)))
    workers = min(jobs, folds) if len(samples) >= MESSAGES_WORTH_WORKERS else 1
    with _started(tasks, workers) as results:
        for fold, part in enumerate(results):
            for method in methods:
                run.ours[method][fold::folds] = part.ours[method]
            run.baseline[fold::folds] = part.baseline
            advance(len(part.baseline))
    return run


def _fold(
    spool: Spool, taught: Sequence[Sample], unseen: Sequence[Sample], methods: Sequence[Method]
) -> Run:
    with _filters(spool, methods) as filters:
        lessons = ((None, Lesson(raw, sample.label)) for sample, raw in spool.read(taught))
        next(iter(filters.values())).learn_many(lessons)
        ours = {
            method: np.array([r.log_odds for _, r in model.classify_many(spool.read(unseen))])
            for method, model in filters.items()
        }
    return Run(ours, baseline.fold(spool, taught, unseen))


@contextmanager
def _filters(spool: Spool, methods: Sequence[Method]) -> Iterator[dict[Method, Filter]]:
    """Open one empty model with each method, which changes nothing that is stored.

    The first filter should learn. It is the weighted one, which then need not reload its table.
    """
    with TemporaryDirectory(dir=spool.folder) as folder, ExitStack() as stack:
        yield {
            method: stack.enter_context(Filter(folder, starter=False, method=method))
            for method in sorted(set(methods), key=lambda method: method.name != WEIGHTED)
        }


@contextmanager
def _started(tasks: Any, jobs: int) -> Iterator[Iterator[Any]]:
    """Start joblib tasks. If the block fails, their workers are gone before the failure goes on."""
    # Workers inherit this, so that a terminal's signals reach the parent alone.
    handlers = {n: signal.signal(n, signal.SIG_IGN) for n in (signal.SIGINT, signal.SIGHUP)}
    try:
        results = Parallel(jobs, return_as="generator", batch_size=1, max_nbytes=None)(tasks)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    try:
        yield results
    except BaseException as error:
        results.throw(error)  # closing the generator would also print a warning
        raise
