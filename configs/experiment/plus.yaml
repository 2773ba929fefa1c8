# @package _global_
# MCNN+ on the 112 datasets of today's comparisons, on every core.
defaults:
  - override /hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: ucr112
      model: mcnn_plus
      resample: range(5)
