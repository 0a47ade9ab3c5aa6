"""Give the submitit launchers a GPU when the sweep needs one, and time enough to finish."""

import os
import shlex
from dataclasses import dataclass
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from omegaconf import DictConfig, OmegaConf

from gpusub.kernels.probe import gpu_fault

_DAY = 24 * 60


def register_launchers() -> None:
    Plugins.instance()  # Hydra's search for plugins stores their defaults, so it must come first.
    from hydra_plugins.hydra_submitit_launcher.config import LocalQueueConf, SlurmQueueConf

    OmegaConf.register_new_resolver("gpus_per_job", _gpus_per_job, replace=True)
    OmegaConf.register_new_resolver("keep_visible_gpus", _keep_visible_gpus, replace=True)

    @dataclass
    class Local(LocalQueueConf):
        setup: Any = "${keep_visible_gpus:}"

    gpus: Any = "${gpus_per_job:}"
    for name, launcher in {
        "submitit_local": Local(gpus_per_node=gpus, timeout_min=30 * _DAY),
        # A cluster refuses a job that asks for more than its partition's limit.
        "submitit_slurm": SlurmQueueConf(gpus_per_node=gpus, timeout_min=_DAY),
    }.items():
        ConfigStore.instance().store(name, launcher, group="hydra/launcher")


def swept_values(config: DictConfig, key: str) -> list[Any]:
    """Return the values that a multirun's jobs will have for `key`. Its config omits a sweep's."""
    for override in OverridesParser.create().parse_overrides(list(config.hydra.overrides.task)):
        if override.key_or_group == key and override.is_discrete_sweep():
            return list(override.sweep_iterator())
    value = OmegaConf.select(config, key)
    return [OmegaConf.to_object(value) if OmegaConf.is_config(value) else value]


def _gpus_per_job(*, _root_: DictConfig) -> int | None:
    devices = swept_values(_root_, "device")
    return 1 if "cuda" in devices or ("auto" in devices and gpu_fault() is None) else None


def _keep_visible_gpus() -> list[str]:
    """submitit counts a local job's GPUs from 0, whichever ones the user was given."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [] if visible is None else [f"export CUDA_VISIBLE_DEVICES={shlex.quote(visible)}"]
