# The multi-scale CNN of Cui, Chen and Chen (2016), with its cross-validated search.
#
# A model file holds a `_target_` and only the arguments that differ from that class's defaults.
# The file's name is the model's name. Any argument can be set as `model.max_steps=300`.
# The run's seed, device, search and verbose settings go to the classes that take them.
_target_: mcnn.MCNNClassifierCV
