"""The learners that subdata is judged by. The paper's forest is the library's."""

from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from gpusub.comparison.forests import PaperForest as PaperForest
from gpusub.comparison.forests import PaperRegressionForest as PaperRegressionForest
from gpusub.comparison.forests import as_numbers as as_numbers


def boosted_classifier(
    n_trees: int = 100, learning_rate: float = 0.1, ridge: float = 1.0, n_jobs: int | None = None
) -> Any:
    from lightgbm import LGBMClassifier

    options: dict[str, Any] = {"learning_rate": learning_rate, "reg_lambda": ridge}
    return LGBMClassifier(n_estimators=n_trees, n_jobs=n_jobs, verbose=-1, **options)


def boosted_regressor(**options: Any) -> Any:
    from lightgbm import LGBMRegressor

    return LGBMRegressor(**boosted_classifier(**options).get_params())


def rbf_svm(C: float = 1.0, gamma: str | float = "scale") -> Pipeline:
    return make_pipeline(SimpleImputer(), StandardScaler(), SVC(C=C, gamma=gamma))


def rbf_svr(C: float = 1.0, gamma: str | float = "scale") -> Pipeline:
    """The target is standardised too, since C and the tube's width are in its units."""
    regressor = TransformedTargetRegressor(SVR(C=C, gamma=gamma), transformer=StandardScaler())
    return make_pipeline(SimpleImputer(), StandardScaler(), regressor)
