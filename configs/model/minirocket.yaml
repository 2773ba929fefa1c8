# MiniRocket: fixed dilated filters with a ridge head.
_target_: aeon.classification.convolution_based.MiniRocketClassifier
