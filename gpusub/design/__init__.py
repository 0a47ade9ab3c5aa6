"""Bounded optimal designs: which rows tell the most about a model's parameters."""

from gpusub.design.problem import Design, EfficiencyBounds, Problem, efficiency

__all__ = ["Design", "EfficiencyBounds", "Problem", "efficiency"]
