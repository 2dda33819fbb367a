# Three nodes and three ZooKeeper servers on one Docker host. docs/operations.md says how to make deploy/secrets/.
# On several hosts, replace the shared volume with VARVE_STORAGE=s3://bucket/prefix.

x-zookeeper: &zookeeper
  image: zookeeper:3.8
  restart: unless-stopped

x-zookeeper-settings: &zookeeper-settings
  ZOO_SERVERS: server.1=zk1:2888:3888;2181 server.2=zk2:2888:3888;2181 server.3=zk3:2888:3888;2181
  ZOO_ADMINSERVER_ENABLED: 'false'
  ZOO_AUTOPURGE_PURGEINTERVAL: '1'

x-node: &node
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  stop_grace_period: 2m
  depends_on: [zk1, zk2, zk3]
  secrets: [password, cluster-secret, tls-cert, tls-key]
  environment:
    VARVE_ZOOKEEPER: zk1:2181,zk2:2181,zk3:2181/varve
    VARVE_STORAGE: /storage
    VARVE_CLUSTER_PORT: '5490'
    VARVE_REPLICAS: '3'
    VARVE_MEMORY: 2GB
    VARVE_PASSWORD_FILE: /run/secrets/password
    VARVE_CLUSTER_SECRET_FILE: /run/secrets/cluster-secret
    VARVE_TLS_CERT: /run/secrets/tls-cert
    VARVE_TLS_KEY: /run/secrets/tls-key

services:
  zk1:
    <<: *zookeeper
    environment: { <<: *zookeeper-settings, ZOO_MY_ID: '1' }
    volumes: ['zk1:/data', 'zk1-log:/datalog']
  zk2:
    <<: *zookeeper
    environment: { <<: *zookeeper-settings, ZOO_MY_ID: '2' }
    volumes: ['zk2:/data', 'zk2-log:/datalog']
  zk3:
    <<: *zookeeper
    environment: { <<: *zookeeper-settings, ZOO_MY_ID: '3' }
    volumes: ['zk3:/data', 'zk3-log:/datalog']
  node1:
    <<: *node
    command: serve --node-id node1 --advertise node1
    ports: ['127.0.0.1:5433:5433', '127.0.0.1:5480:5480']
    volumes: ['node1:/data', 'storage:/storage']
  node2:
    <<: *node
    command: serve --node-id node2 --advertise node2
    ports: ['127.0.0.1:5434:5433', '127.0.0.1:5481:5480']
    volumes: ['node2:/data', 'storage:/storage']
  node3:
    <<: *node
    command: serve --node-id node3 --advertise node3
    ports: ['127.0.0.1:5435:5433', '127.0.0.1:5482:5480']
    volumes: ['node3:/data', 'storage:/storage']

volumes: { zk1, zk1-log, zk2, zk2-log, zk3, zk3-log, node1, node2, node3, storage }

secrets:
  password: { file: secrets/password }
  cluster-secret: { file: secrets/cluster-secret }
  tls-cert: { file: secrets/varve.crt }
  tls-key: { file: secrets/varve.key }
