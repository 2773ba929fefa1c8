_target_: sklearn.pipeline.make_pipeline
_args_:
  - _target_: sklearn.preprocessing.StandardScaler
  - _target_: sklearn.tree.DecisionTreeClassifier
    max_features: 3
