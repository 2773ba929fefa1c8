_target_: aeon.classification.DummyClassifier
