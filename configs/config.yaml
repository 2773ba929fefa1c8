# One run. Override any key on the command line: `python run.py dataset=Beef model=cnn seed=1`.
defaults:
  - _self_
  - model: mcnn
  - tracking: mlflow
  - experiment: null
  # The harness reports its own progress; Hydra's log lines would break up the bars.
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

dataset: Adiac  # an archive name, a folder or zip holding X_TRAIN.* and X_TEST.*, or one file
search: halving  # halving, full or none
seed: 0
resample: 0  # 0 is the archive's own split
cv: 5  # folds, for one file
device: auto  # auto, cpu, cuda, cuda:1, ...
out: outputs
rerun: false  # train again even if a matching record exists
verbose: true  # progress bars of a single run

data:
  dir: null  # local copies of the archives, one folder or several; null reads MCNN_DATA_DIR
  offline: null  # true never downloads; null reads MCNN_OFFLINE
  label_column: null  # in a table: a column's name, first or last; null judges by the contents
  id_column: null  # in a long table: what tells recordings apart
  time_column: null
  group_column: null  # the subject, who is never on both sides of a split; none if there is none
  window: null  # points in a window cut from long recordings
  hop: null  # points between windows' starts; null is one window
  independent: false  # true lets copies and overlapping series be on both sides of a split
  task: auto  # auto, classification or regression

tracking:
  store: ${out}/mlflow  # the local store, used unless MLFLOW_TRACKING_URI is set
  experiment: mcnn

hydra:
  job:
    name: mcnn
    chdir: false
  # Run records hold the config, so Hydra needs no folder of its own for each job.
  output_subdir: null
  sweep:
    dir: ${out}/.sweeps/${now:%Y%m%d-%H%M%S-%f}
    subdir: .
