# 1-nearest neighbour with dynamic time warping, unconstrained.
_target_: mcnn.baselines.warping.DTWClassifier
