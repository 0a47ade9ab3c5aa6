"""Each model's density written out from its definition, as an oracle."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from gpusub import MixtureOfExperts, MultinomialLogit, simulators


@dataclass(frozen=True)
class Mixture:
    n_experts: int
    n_classes: int | None
    gates: str = "softmax"

    @property
    def classes(self):
        return None if self.n_classes is None else range(self.n_classes)

    def model(self, **options):
        if self.n_experts == 1 and self.n_classes:
            return MultinomialLogit(device=options.get("device", "auto"))
        experts = "multinomial" if self.n_classes else "gaussian"
        return MixtureOfExperts(self.n_experts, gates=self.gates, experts=experts, **options)

    def size(self, n_features):
        gate = n_features + 1 if self.gates == "softmax" else 1
        own = (n_features + 1) * (self.n_classes - 1) if self.n_classes else n_features + 2
        return (self.n_experts - 1) * gate + self.n_experts * own

    def parts(self, parameters, X):
        """Return gates (rows, experts), and class probabilities or means and sigmas."""
        x = np.column_stack([np.ones(len(X)), X])
        gate_x = x if self.gates == "softmax" else x[:, :1]
        gate, own = np.split(parameters, [(self.n_experts - 1) * gate_x.shape[1]])
        gates = softmax(np.pad(gate_x @ gate.reshape(-1, gate_x.shape[1]).T, [(0, 0), (1, 0)]), 1)
        if self.n_classes is None:
            own = own.reshape(self.n_experts, -1)
            return gates, (x @ own[:, :-1].T, np.exp(own[:, -1]))
        odds = np.einsum("ij,kcj->ikc", x, own.reshape(self.n_experts, -1, x.shape[1]))
        return gates, softmax(np.pad(odds, [(0, 0), (0, 0), (1, 0)]), 2)

    def log_joint(self, parameters, X):
        """Return log P(expert, y) for every class, or on a fine grid of y times its spacing."""
        gates, experts = self.parts(parameters, X)
        if self.n_classes:
            return np.log(gates[:, :, None] * experts)
        grid, spacing = np.linspace(-30, 30, 1201, retstep=True)
        densities = norm.logpdf(grid, experts[0][:, :, None], experts[1][:, None])
        return np.log(gates * spacing)[:, :, None] + densities

    def expected_log_likelihood(self, parameters, truth, X, complete):
        joint, true_joint = self.log_joint(parameters, X), self.log_joint(truth, X)
        if not complete:
            joint, true_joint = logsumexp(joint, axis=1), logsumexp(true_joint, axis=1)
        return (np.exp(true_joint) * joint).sum()

    def mean(self, parameters, X):
        gates, experts = self.parts(parameters, X)
        if self.n_classes:
            return np.einsum("ik,ikc->ic", gates, experts)
        return (gates * experts[0]).sum(axis=1, keepdims=True)

    def draw(self, parameters, X, rng):
        if self.n_classes:
            return simulators.draw_labels(self.mean(parameters, X), rng)
        gates, (means, sigmas) = self.parts(parameters, X)
        expert = simulators.draw_labels(gates, rng)
        return rng.normal(means[np.arange(len(X)), expert], sigmas[expert])


CASES = {
    "binary": Mixture(1, 2),
    "logit": Mixture(1, 4),
    "mixture": Mixture(3, 3),
    "constant gates": Mixture(2, 3, "constant"),
    "gaussian": Mixture(3, None),
    "clusterwise": Mixture(2, None, "constant"),
}


def jacobian(function, point, step=1e-4):
    moves = step * np.eye(len(point))
    return np.array([function(point + d) - function(point - d) for d in moves]) / (2 * step)


def hessian(function, point):
    return jacobian(lambda near: jacobian(function, near, 1e-3), point, 1e-3)
