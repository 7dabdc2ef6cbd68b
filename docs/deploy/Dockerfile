FROM python:3.13-slim
RUN --mount=type=bind,target=/source pip install --no-cache-dir /source \
    && useradd --create-home soulsite \
    && install -d -o soulsite -m 700 /data
USER soulsite
ENV SOUL_DATA_DIR=/data SOUL_USER_SOUL_PATH=/data/SOUL.md
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["soulsite"]
CMD ["start", "--host", "0.0.0.0"]
