"""Which series depend on each other, and folds that keep them together."""
