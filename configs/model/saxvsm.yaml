# SAX-VSM (SV in Table 1). pyts fits one setting, so a small grid stands in for the method's search.
_target_: mcnn.baselines.word_search.WordSearchCV
estimator:
  _target_: pyts.classification.SAXVSM
cv: 3
param_grid:
  window_size: [0.1, 0.2, 0.3, 0.5]
  word_size: [4, 6, 8]
  n_bins: [4, 8]
