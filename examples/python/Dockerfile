# An image for an agent whose learner needs Python. Build Sinkward's own image first.
# The agent's folder, with mine.py in it, is mounted when the container starts.
ARG SINKWARD=sinkward:latest
ARG PYTHON=python:3.13-slim
FROM ${SINKWARD} AS sinkward

FROM ${PYTHON}
# RUN pip install --no-cache-dir numpy
COPY --from=sinkward /usr/local/bin/sinkward /usr/local/bin/sinkward
RUN mkdir -m 1777 /state
USER 65532:65532
ENTRYPOINT ["sinkward"]
