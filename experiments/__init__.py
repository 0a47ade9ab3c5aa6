"""Benchmarks and experiments. They use gpusub's public interface only."""
