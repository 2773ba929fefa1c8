# BOSS: an ensemble of bags of symbolic Fourier words.
_target_: aeon.classification.dictionary_based.BOSSEnsemble
