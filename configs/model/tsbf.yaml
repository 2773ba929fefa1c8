# Time series bag of features.
_target_: pyts.classification.TSBF
