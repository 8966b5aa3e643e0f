"""Forecast the next matrix, and route the forecast optimally."""

import numpy as np

from tebench.core.arrays import Floats
from tebench.core.routing import Routing
from tebench.core.series import ordinary_steps
from tebench.methods.baselines import WarmSolver
from tebench.methods.options import number, whole
from tebench.methods.protocol import Method, Step, Training, histories

_VALUES_AT_ONCE = 1 << 21


class PredictLP(Method):
    """Each pair's next demand is regressed on its own last `history` values, with no intercept.

    `ridge` pulls the regression towards the window's mean, by that share of the pair's energy.
    """

    def __init__(self, history: int = 12, ridge: float = 1e-3) -> None:
        self.history, self.ridge = whole("history", history), number("ridge", ridge)

    def fit(self, training: Training) -> None:
        self.paths, self.solver = training.paths, WarmSolver()
        demands, size = training.demands[: training.train_end], self.history
        # Least squares would spend itself on one spike.
        calm = histories(ordinary_steps(demands), training.train_steps, size + 1).all(axis=1)  # type: ignore[arg-type]
        steps = training.train_steps[calm]
        products = np.zeros((demands.shape[1], size + 1, size + 1))
        for part in np.array_split(steps, 1 + len(steps) * demands.shape[1] * size // _VALUES_AT_ONCE):
            windows = np.ascontiguousarray(histories(demands, part, size + 1).T)
            products += windows @ windows.transpose(0, 2, 1)
        energy = np.trace(products, axis1=1, axis2=2)[:, None, None] / (size + 1)
        products /= np.where(energy > 0, energy, 1.0)
        # The floor gives an answer, the mean, for a pair that was silent or constant in training.
        ridge = max(self.ridge, 1e-9)
        gram, moments = products[:, :-1, :-1] + ridge * np.eye(size), products[:, :-1, -1:] + ridge / size
        self.coefficients = np.linalg.solve(gram, moments)[..., 0].T.copy()

    def forecast(self, steps: Step) -> Floats:
        if not steps.lag:
            return steps.history[:, -1]
        return np.maximum(np.einsum("shk,hk->sk", steps.history, self.coefficients), 0.0)

    def route_batch(self, steps: Step) -> Routing:
        return self.solver.route(steps.network, self.paths, self.forecast(steps))
