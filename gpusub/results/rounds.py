"""What Group Exchange keeps, so that its model can be fitted and its certificate checked."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from gpusub.data.features import Features
from gpusub.data.table import Table
from gpusub.data.targets import Labels, Response
from gpusub.errors import InputError
from gpusub.kernels import kernels_for
from gpusub.kernels.blas import serial_blas
from gpusub.models.base import Model


@dataclass(frozen=True)
class Rounds:
    """The rows of the pilot and of each round, and the model that guided the last."""

    rows: list[np.ndarray]
    design_model: Model
    _prepared: Model
    _features: Features
    _target: Labels | Response | None

    @property
    def ridge_information(self) -> np.ndarray:
        """The ridge's part of the last round's prior, about `design_model.parameters_`."""
        from_public = self.design_model.layout_.from_public
        return from_public.T @ self.design_model.prior_ @ from_public

    @serial_blas()
    def fit(self) -> Model:
        if self._target is None:
            raise InputError("There is no model, since no y was given to fit it to.")
        model, on_host = (
            copy(self._prepared),
            Table(kernels_for("cpu"), self._features, self._target),
        )
        table = on_host.subset(np.arange(len(on_host)), kernels_for(model.device))
        return model.table_fit(model.table_reader(table), start=self.design_model.internal_)
