FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY hindsight_core hindsight_core
COPY hindsight_langchain hindsight_langchain
COPY hindsight_llamaindex hindsight_llamaindex
RUN python -m venv /opt/hindsight
RUN /opt/hindsight/bin/pip install --quiet -c constraints.txt ".[postgres,redis,neo4j,openai,mcp]"

FROM python:3.11-slim
COPY --from=build /opt/hindsight /opt/hindsight
RUN useradd --uid 10001 --create-home hindsight && install -d -o hindsight /data
USER 10001
WORKDIR /data
ENV PATH=/opt/hindsight/bin:$PATH
ENV PYTHONUNBUFFERED=1
ENV HINDSIGHT_MCP_HOST=0.0.0.0
ENV HINDSIGHT_MCP_PORT=8080
# The default embedder goes into the image, so that a container starts without the internet.
RUN /opt/hindsight/bin/python -c "import hindsight_core; hindsight_core.LocalEmbedder().embed_query('ready')"
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=10s --start-period=90s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['HINDSIGHT_MCP_PORT']), timeout=8); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["hindsight-memory"]
CMD ["mcp", "--transport", "http"]
