"""Reads a trajectory from stdin with Harbor's own models, and fails if they refuse it."""

import sys

from harbor.models.trajectories import Trajectory

Trajectory.model_validate_json(sys.stdin.read())
