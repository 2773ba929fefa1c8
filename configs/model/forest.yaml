# A random forest on each channel's moments and spectral figures.
_target_: mcnn.baselines.forest.ForestClassifier
