# MultiRocket and Hydra features with one ridge head.
_target_: aeon.classification.convolution_based.MultiRocketHydraClassifier
