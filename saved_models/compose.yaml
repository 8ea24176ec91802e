services:
  serving:
    image: tensorflow/serving:2.20.0
    entrypoint: tensorflow_model_server
    command:
      - --rest_api_port=8501
      - --rest_api_timeout_in_ms=600000
      - --model_config_file=/models/models.config
      - --model_config_file_poll_wait_seconds=5
      - --allow_version_labels_for_unavailable_models
      - --monitoring_config_file=/models/monitoring.config
      - --enable_batching
      - --batching_parameters_file=/models/batching.config
    ports:
      - "127.0.0.1:8501:8501"
    volumes:
      - .:/models:ro
