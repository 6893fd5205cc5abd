services:
  emr-sim:
    build: .
    image: emr-sim
    command: [serve, --world, /world.yaml]
    ports: ["127.0.0.1:4599:4599"]
    volumes:
      # WORLD=./my-world.yaml docker compose up
      - type: bind
        source: ${WORLD:-./examples/empty-world.yaml}
        target: /world.yaml
        read_only: true
        bind: {create_host_path: false}

  # docker compose run scenarios
  scenarios:
    build: .
    profiles: [scenarios]
    command: [run, --endpoint, "http://emr-sim:4599", /scenarios/conformance]
    volumes: ["./scenarios:/scenarios:ro"]
    depends_on:
      emr-sim: {condition: service_healthy}
