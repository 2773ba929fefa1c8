# 1-nearest neighbour with dynamic time warping, its window chosen by leave-one-out error.
_target_: mcnn.baselines.warping.DTWClassifierCV
