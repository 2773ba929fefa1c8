# Learned shapelets, with distances computed by convolution (section 3.2 of the paper).
_target_: mcnn.LTSClassifier
