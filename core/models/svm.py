"""A support vector machine that stays quick on hundreds of thousands of rows."""

import numpy as np

from splitproof.core.common.errors import InputError
from splitproof.core.models.classical import regression, size_in_memory
from splitproof.core.models.distinct import weighted_rows
from splitproof.core.models.learner import Fitted, Lesson

LANDMARKS = 400
MAX_ROWS = 500_000
MAX_STEPS = 50
TOLERANCE = 1e-4


def svm(lesson: Lesson) -> Fitted:
    """A linear SVM on the Nystroem approximation of the RBF kernel, with Platt's scaling."""
    from sklearn.kernel_approximation import Nystroem

    x, y, weights = weighted_rows(lesson)
    if len(x) > MAX_ROWS:
        raise InputError(
            f"The SVM holds {LANDMARKS} numbers a row in memory, so it takes up to {MAX_ROWS:,} "
            f"distinct training rows, not {len(x):,}: lower --sample."
        )
    kernel = Nystroem(
        gamma=1 / (x.shape[1] * (float(lesson.x.var()) or 1)),
        n_components=min(LANDMARKS, len(x)),
        random_state=lesson.seed,
    )
    mapped = kernel.fit_transform(x.astype(np.float64))
    costs = weights * lesson.parameters.get("C", 1.0)
    sides = range(lesson.classes) if lesson.classes > 2 else [1]
    planes = np.column_stack([plane(mapped, np.where(y == side, 1, -1), costs) for side in sides])
    scaling = regression(mapped @ planes, y, weights)
    return Fitted(
        lambda rows: scaling.predict_proba(kernel.transform(rows.astype(np.float64)) @ planes),
        size=lambda: size_in_memory((kernel, planes, scaling)),
    )


def plane(x: np.ndarray, sides: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Minimises LinearSVC's squared hinge loss, without an intercept, by Newton's method.

    liblinear walks dense rows one number at a time. Here a step is one matrix product over the
    rows inside the margin, which soon are few.
    """
    from scipy.optimize import minimize_scalar

    def loss(length: float, normal: np.ndarray, slack: np.ndarray, *move: np.ndarray) -> float:
        moved = normal + length * move[0]
        return moved @ moved / 2 + costs @ np.maximum(slack - length * move[1], 0) ** 2

    normal, slack, last = np.zeros(x.shape[1]), np.ones(len(x)), costs.sum()
    for _ in range(MAX_STEPS):
        inside = slack > 0
        root = np.sqrt(2 * costs[inside])
        rows = x[inside]
        rows *= root[:, None]
        target = np.linalg.solve(rows.T @ rows + np.eye(len(normal)), (root * sides[inside]) @ rows)
        move = target - normal, sides * (x @ (target - normal))
        best = minimize_scalar(loss, bounds=(0, 8), args=(normal, slack, *move))
        normal, slack = normal + best.x * move[0], slack - best.x * move[1]
        if last - best.fun < TOLERANCE * last:
            break
        last = best.fun
    return normal
