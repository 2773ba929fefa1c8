# MCNN+: fixed multi-scale filter banks with stacked ridge heads, mixed with small deep networks.
_target_: mcnn.MCNNPlusClassifier
