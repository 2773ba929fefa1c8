_target_: own_models.CentroidSearch
