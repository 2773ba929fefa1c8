"""The network of Cui, Chen and Chen (2016). `network.py` has its stages in order.

`branches.py` and `architecture.py` size it for a dataset. `slicing.py` trains it on slices and lets
them vote, and `classifier_cv.py` holds the grid search.
"""
