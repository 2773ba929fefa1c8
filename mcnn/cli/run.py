"""`mcnn run`: one run, or a sweep."""

from argparse import ArgumentParser, Namespace
from importlib.resources import files
from pathlib import Path
from textwrap import fill

KEYS = """\
keys:
  dataset=Adiac      an archive name, or a file, folder, zip or glob of your own;
                     paper, development, ucr112, all, uea or tser sweeps over that group
  model=mcnn         {models}
  model.NAME=VALUE   any argument of the model's class, such as model.max_steps=300
  search=halving     halving, full or none
  seed=0 resample=0  resample 0 is the archive's own split
  cv=5               folds, for data with no test split
  device=auto        auto, cpu, cuda, cuda:1, ...
  out=outputs        the folder for run records
  rerun=false        train again even if a matching record exists
  verbose=true       progress bars of a single run
  data.dir=FOLDER    local copies of the archives, with commas between (MCNN_DATA_DIR)
  data.offline=true  never download (MCNN_OFFLINE=1)
  data.label_column=NAME  a table's column of labels, or first or last, where that is unclear
  data.id_column=NAME data.time_column=NAME  the same for a long table's recordings and time
  data.group_column=NAME  the subject, who is never on both sides of a split; or none
  data.layout=long   long if each row is a time point, wide if it is a series
  data.channels=[A,B]  the columns to use; data.channel_column=NAME if each row holds one
  data.path_pattern='{{label}}/s{{subject}}_{{id}}.csv'  fields in the paths of a folder's files
  data.labels_file=FILE  a table of id, start, end and label
  data.ignore_labels=[0]  labels that mean "not labelled"
  data.rate=50       points a second, where there is no clock
  data.window=N data.hop=N  cut recordings into windows of N points, starting N apart
  data.independent=true  let series that seem to depend on each other be on both sides of a split
  data.task=auto     auto, classification or regression
  tracking=mlflow    mlflow or none; also tracking.store and tracking.experiment
  hydra/launcher=... basic, joblib (all cores or GPUs) or submitit_slurm, for a sweep

Several values make a sweep: dataset=Beef,Coffee model=mcnn,ed seed=0,1,2
`mcnn inspect PATH KEY=VALUE...` shows how data would be read."""


def add_config_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="see the keys below")
    parser.add_argument(
        "--config-dir",
        "-cd",
        type=Path,
        metavar="DIR",
        help="a folder with your own model/NAME.yaml files and the modules that they name",
    )
    configs = (files("mcnn.configs") / "model").iterdir()
    models = ", ".join(sorted(Path(config.name).stem for config in configs))
    parser.epilog = KEYS.format(models=fill(models, 70).replace("\n", "\n" + " " * 21))


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep, even over one run")
    parser.add_argument(
        "-c", "--cfg", choices=["job", "hydra", "all"], help="print the config instead of running"
    )


def run(args: Namespace) -> int:
    from mcnn.harness.config import read_request

    with read_request(args.overrides, args.config_dir) as request:
        if args.cfg:
            print(request.as_yaml(args.cfg), end="")
            return 0
        config = request.config(request.jobs[0])
        if not (args.multirun or request.is_sweep):
            from mcnn.harness.single import run_single

            run_single(config)
            return 0

        from mcnn.harness.sweep.runner import describe_outcome, run_sweep
        from mcnn.harness.tracking.tracker import Tracker

        with Tracker(config.tracking) as tracker:
            plan = run_sweep(request, tracker)
            print(f"{describe_outcome(plan)}\nRecords are in {config.out}", flush=True)
    return 1 if plan.failures else 0
