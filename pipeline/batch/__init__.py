"""Batch runs: a plan of takes, the stages that they pass through, and the cache between."""
