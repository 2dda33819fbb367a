# From the project's root: docker build -f deploy/Dockerfile -t varve .
FROM node:20-bookworm-slim AS build
WORKDIR /opt/varve
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:20-bookworm-slim
COPY --from=build /opt/varve/package.json /opt/varve/
COPY --from=build /opt/varve/node_modules /opt/varve/node_modules
COPY --from=build /opt/varve/dist /opt/varve/dist
RUN ln -s /opt/varve/dist/varve.js /usr/local/bin/varve && install -d -o node -g node -m 700 /data /storage
USER node
# Off loopback Varve requires TLS: mount a certificate, and name it in VARVE_TLS_CERT and VARVE_TLS_KEY.
ENV VARVE_DATA_DIR=/data VARVE_HOST=0.0.0.0
VOLUME /data
EXPOSE 5433 5480
# The certificate is not for 127.0.0.1, and the check sends nothing secret.
HEALTHCHECK --start-period=2m CMD NODE_TLS_REJECT_UNAUTHORIZED=0 node --no-warnings -e \
  "fetch('https://127.0.0.1:${VARVE_HTTP_PORT:-5480}/ready').then(({ ok }) => process.exit(ok ? 0 : 1))"
ENTRYPOINT ["varve"]
CMD ["serve"]
