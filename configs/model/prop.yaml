# The elastic ensemble (PROP in Table 1): nearest neighbours under elastic distances, weighted.
_target_: aeon.classification.distance_based.ElasticEnsemble
