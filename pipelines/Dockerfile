# From the repository's root: docker build -f pipelines/Dockerfile -t shaped-tf .
# For NVIDIA GPUs, add --build-arg EXTRAS=gpu,parquet,serve,xlsx. Not `all`: its PyTorch
# puts CUDA 13's cuDNN and NCCL where TensorFlow's, for CUDA 12, must go.
FROM python:3.11-slim
ARG EXTRAS=all
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
WORKDIR /opt/shaped_tf
COPY setup.py pyproject.toml README.md LICENSE requirements.lock ./
COPY shaped_tf shaped_tf
RUN pip install --no-cache-dir --constraint requirements.lock ".[${EXTRAS}]"
COPY pipelines pipelines
RUN useradd --create-home --uid 1000 shaped
USER 1000
ENTRYPOINT ["python", "-m"]
CMD ["shaped_tf.train", "--help"]
