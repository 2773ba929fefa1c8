"""The regressors on the eight development datasets: python -m scripts.regression"""

from time import perf_counter

import numpy as np
import pandas as pd
from mcnn.baselines.published import resampled_errors
from sklearn.dummy import DummyRegressor

import mcnn
from mcnn.data.archive.catalogue import development_datasets

DRCIF = {name: resampled_errors("tser")["DrCIF"][name][0] for name in development_datasets("tser")}
MODELS = {
    "MCNN+": mcnn.MCNNPlusRegressor(),
    "banks": mcnn.MCNNPlusRegressor(forest_weight=0),
    "trees": mcnn.MCNNPlusRegressor(forest_weight=1),
    "MCNN": mcnn.MCNNRegressor(),
    "the mean": DummyRegressor(),
}


def main() -> None:
    ratios = pd.DataFrame(index=list(DRCIF), columns=list(MODELS), dtype=float)
    seconds = ratios.copy()
    for dataset, published in DRCIF.items():
        X_train, y_train, X_test, y_test = mcnn.load_dataset(dataset)
        for name, model in MODELS.items():
            start = perf_counter()
            errors = model.fit(X_train, y_train).predict(X_test) - y_test
            ratios.loc[dataset, name] = np.sqrt(np.square(errors).mean()) / published
            seconds.loc[dataset, name] = perf_counter() - start
    ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
    ratios.loc["seconds in all"] = seconds.sum()
    print("RMSE over DrCIF's", ratios.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
