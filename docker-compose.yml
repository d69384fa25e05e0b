# Penstock and its services for one machine. Nothing here asks for a password, so every port is on loopback.
#
#   docker compose up --detach                                   Temporal, its web UI, SolrCloud and a worker
#   docker compose --profile amqp --profile kafka up --detach    the brokers too
#   docker compose --profile opensearch up --detach              OpenSearch too
#   docker compose --profile postgres up --detach                a database to read from too
#
# The worker serves the pipelines in PENSTOCK_PIPELINES, or the examples. It runs as user 1000, who must be able to
# write where a file sink does. The tests check this file with `docker compose config`, and start no container.
name: penstock

x-patience: &patience
  interval: 5s
  timeout: 10s
  retries: 12
  start_period: 2m

services:
  postgres:
    image: postgres:17.6-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: temporal
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *patience
      # Over TCP, since a first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]

  # Creates Temporal's tables, or brings them up to date, and exits.
  temporal-schema:
    image: &temporal-tools temporalio/admin-tools:1.30.6
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: temporal
    entrypoint: [sh, -ec]
    command:
      - |
        migrate() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $$1"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        migrate temporal temporal
        migrate temporal_visibility visibility

  temporal:
    # Temporal upgrades its data by one minor version at a time. Change the tools' version with it.
    image: temporalio/server:1.30.6
    restart: unless-stopped
    depends_on:
      temporal-schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: temporal
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - { source: temporal, target: /etc/temporal/dynamic.yaml }
    ports:
      - 127.0.0.1:${PENSTOCK_TEMPORAL_GRPC_PORT:-7233}:7233
    healthcheck:
      <<: *patience
      test: [CMD, nc, -z, 127.0.0.1, "7233"]

  # Creates the default namespace, and exits. The server's port opens before it can answer, so this tries again.
  temporal-namespace:
    image: *temporal-tools
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [sh, -ec]
    command:
      - |
        for attempt in $$(seq 60); do
          temporal operator namespace describe --namespace default && exit
          temporal operator namespace create --namespace default || sleep 2
        done
        exit 1

  temporal-ui:
    image: temporalio/ui:2.52.1
    restart: unless-stopped
    depends_on:
      temporal-namespace: { condition: service_completed_successfully }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:${PENSTOCK_TEMPORAL_UI_PORT:-8233}:8080
    healthcheck:
      <<: *patience
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/"]

  zookeeper:
    image: zookeeper:3.9.4
    restart: unless-stopped
    environment:
      ZOO_4LW_COMMANDS_WHITELIST: srvr,mntr,conf,ruok
      ZOO_ADMINSERVER_ENABLED: "false"
    ports:
      - 127.0.0.1:${PENSTOCK_SOLR_ZOOKEEPER_PORT:-9983}:2181
    volumes:
      - zookeeper:/data
      - zookeeper-log:/datalog
    healthcheck:
      <<: *patience
      test: [CMD, zkServer.sh, status]

  solr:
    image: solr:10.0.0
    restart: unless-stopped
    depends_on:
      zookeeper: { condition: service_healthy }
    environment:
      ZK_HOST: zookeeper:2181
      SOLR_HEAP: ${SOLR_HEAP:-2g}
      # Replicas are recorded under this name, and a container's address changes.
      SOLR_HOST_ADVERTISE: solr
    ports:
      - 127.0.0.1:${PENSTOCK_SOLR_HTTP_PORT:-8983}:8983
    volumes:
      - solr:/var/solr
    healthcheck:
      <<: *patience
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8983/solr/admin/info/health"]

  worker:
    build: .
    restart: unless-stopped
    init: true
    # It takes up to 25 seconds to bring its units to a checkpoint, and Docker's default is 10.
    stop_grace_period: 30s
    depends_on:
      temporal-namespace: { condition: service_completed_successfully }
      solr: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      SOLR_URL: http://solr:8983/solr
      OPENSEARCH_URL: http://opensearch:9200
      AMQP_URL: amqp://amqp:5672
      KAFKA_BROKERS: kafka:19092
      BESTBUY_API_KEY:
    volumes:
      - ${PENSTOCK_PIPELINES:-./examples}:/pipelines
      - worker:/var/lib/penstock

  opensearch:
    profiles: [opensearch]
    image: opensearchproject/opensearch:3.5.0
    restart: unless-stopped
    environment:
      discovery.type: single-node
      cluster.routing.allocation.disk.threshold_enabled: "false"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms${OPENSEARCH_HEAP:-1g} -Xmx${OPENSEARCH_HEAP:-1g}
    ports:
      - 127.0.0.1:${PENSTOCK_OPENSEARCH_HTTP_PORT:-9200}:9200
    volumes:
      - opensearch:/usr/share/opensearch/data
    healthcheck:
      <<: *patience
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9200/_cluster/health"]

  amqp:
    profiles: [amqp]
    image: rabbitmq:4.2.5
    restart: unless-stopped
    # RabbitMQ keeps its data under its host's name.
    hostname: amqp
    ports:
      - 127.0.0.1:${PENSTOCK_AMQP_AMQP_PORT:-5672}:5672
    volumes:
      - amqp:/var/lib/rabbitmq
    healthcheck:
      <<: *patience
      # RabbitMQ's own tools, run as root, can make Erlang's cookie before the broker does and so lock it out.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/5672"]

  kafka:
    profiles: [kafka]
    image: apache/kafka:3.9.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # A client is sent on to the advertised address, so this machine and the containers each need a listener.
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:${PENSTOCK_KAFKA_BROKER_PORT:-9092},CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports:
      - 127.0.0.1:${PENSTOCK_KAFKA_BROKER_PORT:-9092}:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      <<: *patience
      interval: 30s
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]

  # For pipelines to read. The one named postgres is Temporal's.
  database:
    profiles: [postgres]
    image: postgres:18.6-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: penstock
      POSTGRES_HOST_AUTH_METHOD: trust
    ports:
      - 127.0.0.1:${PENSTOCK_POSTGRES_SQL_PORT:-5432}:5432
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, penstock]

configs:
  # The server does not start without this file, and its image has none.
  temporal:
    content: "{}"

volumes:
  postgres:
  zookeeper:
  zookeeper-log:
  solr:
  opensearch:
  worker:
  amqp:
  kafka:
  database:
