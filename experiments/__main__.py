"""python -m experiments [experiment=NAME] [data=NAME] [selector=NAME] [OPTION=VALUE ...]"""

from pathlib import Path

import hydra
from omegaconf import DictConfig

from experiments.job import run_job
from experiments.schema import register


@hydra.main(str(Path(__file__).parents[1] / "conf"), "config", version_base="1.3")
def main(config: DictConfig) -> None:
    run_job(config)


if __name__ == "__main__":
    register()
    main()
