# @package _global_
defaults: [guided_benchmark, _self_]
name: guided_regression
title: Guided and PED on numeric targets
datasets: [diamonds, protein, cps1988, randhie, covertype_elevation]
selectors: [full, uniform, ped, guided]
metrics: [r2, rmse, mae, seconds]
