# @package _global_
# The paper's benchmark: MCNN and its plain CNN on the 44 datasets, on every core or GPU.
defaults:
  - override /hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: paper
      model: mcnn,cnn
