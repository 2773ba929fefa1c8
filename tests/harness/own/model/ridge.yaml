_target_: sklearn.linear_model.RidgeClassifier
