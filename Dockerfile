FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/conformetry \
    && /opt/conformetry/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.14-slim
RUN useradd --uid 1000 --create-home conformetry \
    && install -d -m 0700 -o conformetry -g conformetry /data /data/files /cache
COPY --from=build /opt/conformetry /opt/conformetry
ENV PATH=/opt/conformetry/bin:$PATH CONFORMETRY_DATA_DIR=/data CONFORMETRY_CACHE_DIR=/cache
USER conformetry
VOLUME /data /cache
EXPOSE 8000
CMD ["conformetry-server", "serve", "--host", "0.0.0.0"]
