services:
  emr-sim:
    build: .
    image: emr-sim
    command: [serve, --world, /world.yaml]
    ports: ["127.0.0.1:4599:4599"]
    volumes: &world
      # WORLD=./my-world.yaml docker compose up
      - type: bind
        source: ${WORLD:-./examples/empty-world.yaml}
        target: /world.yaml
        read_only: true
        bind: {create_host_path: false}

  # docker compose up emr-sim-with-moto
  # This takes the place of emr-sim, on the same port, and also serves S3 and the other services.
  emr-sim-with-moto:
    build: .
    profiles: [moto]
    command: [serve, --world, /world.yaml, --companion, "http://moto:5000"]
    ports: ["127.0.0.1:4599:4599"]
    volumes: *world
    depends_on:
      moto: {condition: service_healthy}

  moto:
    image: motoserver/moto:5.2.7
    profiles: [moto]
    environment: {MOTO_IAM_LOAD_MANAGED_POLICIES: "true"}
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 5000))"]
      interval: 1s
      retries: 60

  # docker compose run scenarios
  scenarios:
    build: .
    profiles: [scenarios]
    command: [run, --endpoint, "http://emr-sim:4599", /scenarios/conformance]
    volumes: ["./scenarios:/scenarios:ro"]
    depends_on:
      emr-sim: {condition: service_healthy}
