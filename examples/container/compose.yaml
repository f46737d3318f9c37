# Three nodes of one cluster, on one machine. Load the image first (see docs/install.md),
# put your seeds in troupe.toml, and then, in this folder:
#
#   docker run --rm troupe:0.1.0 secret | sed 's/^/CLUSTER_SECRET=/' > .env
#   docker compose up -d
#   docker compose exec node-1 troupe status
#
# The project's tests have no Docker engine, so they do not run this file.

x-node: &node
  image: troupe:0.1.0
  command: [run, -c, /etc/troupe/troupe.toml]
  configs:
    - source: settings
      target: /etc/troupe/troupe.toml
  secrets: [cluster]
  # A node exits with 0 when the crawl is finished, and then stays down.
  restart: on-failure
  # On SIGTERM a node hands over its partitions. A SIGKILL after this time loses nothing.
  stop_grace_period: 2m
  cap_drop: [ALL]
  ulimits:
    nofile: 65536

# A node's name is its host name, so that must not change with the container.
services:
  node-1: { <<: *node, hostname: node-1, volumes: ["node-1:/data"] }
  node-2: { <<: *node, hostname: node-2, volumes: ["node-2:/data"] }
  node-3: { <<: *node, hostname: node-3, volumes: ["node-3:/data"] }

volumes:
  node-1:
  node-2:
  node-3:

configs:
  settings:
    file: troupe.toml

secrets:
  cluster:
    environment: CLUSTER_SECRET
