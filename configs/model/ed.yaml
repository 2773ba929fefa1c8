# 1-nearest neighbour with Euclidean distance.
_target_: mcnn.baselines.neighbours.EuclideanClassifier
