"""Runs, sweeps, run records and MLflow. The only package that knows Hydra or MLflow."""
