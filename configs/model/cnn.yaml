# The paper's control: one identity branch, widened to the MCNN's parameter count.
_target_: mcnn.CNNClassifierCV
