# Time series forest: trees on the mean, spread and slope of random intervals.
_target_: aeon.classification.interval_based.TimeSeriesForestClassifier
