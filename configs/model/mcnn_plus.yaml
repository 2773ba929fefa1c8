# MCNN+: fixed multi-scale filter banks with stacked ridge heads.
_target_: mcnn.MCNNPlusClassifier
