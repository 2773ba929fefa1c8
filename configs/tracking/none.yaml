# Write run records only. `mcnn log` can send them to MLflow later.
enabled: false
