# The network as the paper describes it, without this project's two additions.
# With `search=full`, every cell of its grid is trained to the end.
_target_: mcnn.MCNNClassifierCV
batch_norm: false
label_smoothing: 0.0
