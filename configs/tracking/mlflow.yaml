# Log every finished run to MLflow.
enabled: true
