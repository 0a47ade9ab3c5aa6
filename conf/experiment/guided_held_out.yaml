# @package _global_
defaults: [guided_benchmark, _self_]
name: guided_held_out
title: Guided on sets that it was not developed on
datasets: [flights, kddcup99_10pct, susy_lowlevel, chest_accel]
