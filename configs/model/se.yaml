# The shapelet transform (SE in Table 1) in its current form: sampled shapelets, rotation forest.
_target_: aeon.classification.shapelet_based.ShapeletTransformClassifier
