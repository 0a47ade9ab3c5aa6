"""One Hydra job from its config to its files, and the joining of a sweep's jobs."""

import json
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any, cast

import hydra
import pandas as pd
from hydra.core.hydra_config import HydraConfig
from hydra.errors import CompactHydraException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, MissingMandatoryValue, OmegaConf
from sklearn.exceptions import ConvergenceWarning

from experiments.figures import draw
from experiments.launchers import swept_values
from experiments.outputs import FILES, Outcome
from experiments.plan import parsed_sizes, plan, working_device
from experiments.provenance import code_hash, versions
from experiments.report import METRICS, describe
from experiments.runner import run_cells
from experiments.schema import Config
from gpusub import DeviceError, InputError


def run_job(given: DictConfig) -> None:
    job = HydraConfig.get()
    folder = Path(job.runtime.output_dir if job.mode == RunMode.MULTIRUN else given.output_dir)
    try:
        config = cast(Config, OmegaConf.to_object(given))
        _check(config)
        if config.toy:
            config.repeats, config.slow_repeats, config.published = min(config.repeats, 2), 1, {}
            config.notes.append("This run was at toy size. Its figures mean nothing.")
        with warnings.catch_warnings():
            if not config.check_fit:  # the published fits stop early, or are separated
                warnings.simplefilter("ignore", ConvergenceWarning)
            if config.study is None:
                cells = Path(config.output_dir, "cells")
                outcome = _presented(run_cells(plan(config), cells), config)
            else:
                outcome = _studied(config, given)
        print(outcome.save(folder, config.title, config.notes))
    except (InputError, DeviceError, OSError) as error:
        # Hydra prints an error of this kind without a traceback.
        raise CompactHydraException(str(error)) from None
    except MissingMandatoryValue as error:
        raise CompactHydraException(f"Set {error.full_key}=module.name to your own code.") from None
    print(f"\nWrote {', '.join(FILES)} in {folder}")


class JoinJobs(Callback):
    """Gathers the results of a `--multirun` in its `output_dir`."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        try:
            for sizes in swept_values(config, "n") + swept_values(config, "selector.n"):
                parsed_sizes([] if sizes is None else sizes)
        except InputError as error:
            print(error, file=sys.stderr)
            sys.exit(1)  # Hydra would turn an exception into a warning, and go on.
        # The cells stay. An earlier sweep's results must not pass for those of one that fails.
        folder = Path(config.hydra.sweep.dir)
        shutil.rmtree(folder / "sweep-jobs", ignore_errors=True)
        for name in FILES:
            (folder / name).unlink(missing_ok=True)

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        paths = sorted(
            folder.glob("sweep-jobs/*/results.parquet"), key=lambda p: int(p.parent.name)
        )
        if not paths:
            return
        results = pd.concat(map(pd.read_parquet, paths), ignore_index=True)
        if "size" not in results or results["size"].isna().any():
            results.to_parquet(folder / "results.parquet", index=False)
            print(f"\nJoined {len(paths)} jobs in {folder}. Their reports are in sweep-jobs.")
            return
        results = results.drop_duplicates(["data", "selector", "config", "seed", "repeat", "size"])
        report = _presented(results, config).save(folder, config.title, list(config.notes))
        print(f"\n{report}\n\nJoined {len(paths)} jobs in {folder}")


def _presented(results: pd.DataFrame, config: Any) -> Outcome:
    metrics = list(config.metrics)
    text = describe(results, metrics, {} if config.toy else config.published)
    return Outcome(results, text, draw(results, metrics, config.plot))


def _studied(config: Config, given: DictConfig) -> Outcome:
    options, device = dict(config.study), working_device(config.device)
    config.device = device
    study = hydra.utils.get_method(options.pop("_target_"))
    outcome = study(config, **options)
    resolved = json.dumps(OmegaConf.to_container(given, resolve=True))
    record = {"seed": config.seed, "device": device, "config": resolved, "versions": versions()}
    return Outcome(
        outcome.results.assign(**record, code=code_hash([study])), outcome.text, outcome.figure
    )


def _check(config: Config) -> None:
    if unknown := set(config.metrics) - set(METRICS):
        raise InputError(f"No metric {unknown.pop()!r}. Choose from {', '.join(METRICS)}.")
    if config.plot not in ("curves", "boxes", "time") or not config.metrics:
        raise InputError("plot must be curves, boxes or time, and metrics must name at least one.")
    if config.repeats < 1 or config.seed < 0 or (config.most_test_rows or 1) < 1:
        raise InputError("repeats and most_test_rows must be at least 1, and seed at least 0.")
