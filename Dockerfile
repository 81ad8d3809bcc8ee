FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY bot bot
COPY memory memory
RUN python -m venv /opt/mnemobot \
    && /opt/mnemobot/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres]"

FROM python:3.11-slim
RUN useradd --uid 10001 --home-dir /data --no-create-home --shell /usr/sbin/nologin mnemobot \
    && install -d -o mnemobot -g mnemobot -m 700 /data /backups
COPY --from=build /opt/mnemobot /opt/mnemobot
# The embedding model is downloaded on first use, into the home folder and so into the volume.
ENV PATH=/opt/mnemobot/bin:$PATH \
    MNEMOBOT_DATA_DIR=/data/memory \
    MNEMOBOT_HEALTH_ADDRESS=127.0.0.1:9464
USER 10001
WORKDIR /data
VOLUME /data
HEALTHCHECK --interval=30s --timeout=10s --start-period=5m \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['MNEMOBOT_HEALTH_ADDRESS'].split(':')[-1])); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["mnemobot"]
CMD ["run"]
