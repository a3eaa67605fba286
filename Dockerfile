FROM python:3.11-slim-bookworm

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[gpu]"

RUN useradd --create-home --uid 1000 banditgrid
USER banditgrid
WORKDIR /home/banditgrid
# Made here so that a volume mounted on it belongs to this user.
RUN mkdir kernels
ENV BANDITGRID_CACHE=/home/banditgrid/kernels

CMD ["banditgrid", "--help"]
