"""python -m experiments.benchmark [--device cpu] [--toy] [SUITE ...]"""

import argparse
from pathlib import Path

import numpy as np

import gpusub
from experiments.benchmark import (
    corners,
    floors,
    gpu,
    group_exchange,
    interfaces,
    ped,
    rare_event,
    scaling,
    shapes,
)
from experiments.benchmark.harness import Bench

SUITES = {
    "ped": ped.against_the_baseline,
    "twinning": ped.twinning_against_the_package,
    "ped-large": ped.ten_million_rows,
    "ped-accuracy": ped.accuracy_on_real_data,
    "solver": group_exchange.against_one_row_exchange,
    "solver-cvxpy": group_exchange.against_cvxpy,
    "solver-large": group_exchange.large_designs,
    "solver-duplicates": group_exchange.rounding_with_duplicates,
    "slides-pipeline": group_exchange.slides_pipeline,
    "slides-accuracy": group_exchange.slides_accuracy,
    "guided": shapes.guided_against_the_full_fit,
    "rare-event": rare_event.predicted_rate,
    "shapes": shapes.ped_against_the_baseline,
    "methods": shapes.methods_against_one_pass,
    "growth": shapes.ten_times_the_rows,
    "fits": shapes.fits_against_scikit_learn,
    "kernels": floors.kernels_against_their_floors,
    "covertype": gpu.covertype,
    "gpu-large": gpu.large_cases,
    "gpu-methods": gpu.every_method,
    "exact-walk": corners.exact_walk_against_the_package,
    "large-designs": corners.group_exchange_by_size,
    "poisson": corners.poisson_against_its_peers,
    "interfaces": interfaces.through_each_interface,
    "start-up": interfaces.start_up,
    "dask": scaling.from_parquet,
    "dask-quality": scaling.quality_by_partitioning,
}


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m experiments.benchmark", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
    parser.add_argument("--device", default="auto", choices=["auto", "cuda", "cpu"])
    parser.add_argument("--toy", action="store_true", help="tiny inputs, to check that it runs")
    parser.add_argument("--plot", type=Path, help="where the shapes suite saves its picture")
    arguments = parser.parse_args(words)
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite {unknown.pop()!r}; choose from {', '.join(SUITES)}")
    try:
        probe = gpusub.Uniform(1, device=arguments.device).select(np.eye(2))
    except gpusub.DeviceError as error:
        parser.error(str(error))
    print(f"Device: {probe.device} ({probe.hardware}). Times are warm medians, in seconds.")
    for name in arguments.suites or SUITES:
        print(f"\n## {name}\n")
        SUITES[name](Bench(probe.device, arguments.toy, arguments.plot))


if __name__ == "__main__":
    main()
