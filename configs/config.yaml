# One run. Override any key on the command line: `python run.py dataset=Beef model=cnn seed=1`.
defaults:
  - _self_
  - model: mcnn
  - tracking: mlflow
  - experiment: null
  # The harness reports its own progress; Hydra's log lines would break up the bars.
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

dataset: Adiac  # an archive name, or a file, folder, zip or glob of your own
search: halving  # halving, full or none
seed: 0
resample: 0  # 0 is the archive's own split
cv: 5  # folds, for data with no test split
device: auto  # auto, cpu, cuda, cuda:1, ...
out: outputs
rerun: false  # train again even if a matching record exists
verbose: true  # progress bars of a single run

data:
  dir: null  # local copies of the archives, one folder or several; null reads MCNN_DATA_DIR
  offline: null  # true never downloads; null reads MCNN_OFFLINE
  independent: false  # true lets series that seem to depend on each other be on both sides of a split
  # How to read your own data. Left null, each is judged by names and contents, or asked for.
  layout: null  # wide if each row is a series, long if it is a time point
  label_column: null  # a column's name, first or last
  id_column: null  # what tells recordings apart
  time_column: null
  group_column: null  # the subject, who is never on both sides of a split; none if there is none
  channel_column: null  # where each row holds one channel
  channels: null  # the columns to use
  path_pattern: null  # fields in each file's path, such as '{label}/subject{subject}_{id}.csv'
  labels_file: null  # a table of id, start, end and label
  ignore_labels: null  # labels that mean "not labelled"
  rate: null  # points a second, where there is no clock
  window: null  # points in a window cut from long recordings
  hop: null  # points between windows' starts; null is one window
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
