# From the repository's root: docker build -f deploy/Dockerfile -t taskward .
FROM node:24-bookworm AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY build.js tsconfig.json tsconfig.build.json ./
COPY src src
COPY console console
RUN npm run build && npm prune --omit=dev --ignore-scripts && npm rebuild better-sqlite3

FROM node:24-bookworm-slim
# tini reaps what stdio servers leave behind.
RUN apt-get update && apt-get install -y --no-install-recommends tini && rm -rf /var/lib/apt/lists/*
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY examples /app/examples
RUN chmod +x /app/dist/cli/main.js && ln -s /app/dist/cli/main.js /usr/local/bin/taskward && install -d -o node /data
ENV NODE_ENV=production
# The user `node`, by number, which Kubernetes can tell is not root.
USER 1000:1000
WORKDIR /data
EXPOSE 8700
HEALTHCHECK --interval=10s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8700/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--", "taskward"]
CMD ["serve", "--host", "0.0.0.0"]
