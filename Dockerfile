FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
# The reconciler and `run --endpoint` need these to reach an HTTPS endpoint.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /source/target/release/emr-sim /usr/local/bin/emr-sim
USER 65534:65534
# Inside the container it must listen on every interface. Publish the port on loopback only.
ENV EMR_SIM_HOST=0.0.0.0
EXPOSE 4599
HEALTHCHECK --interval=2s --timeout=5s CMD ["emr-sim", "health"]
ENTRYPOINT ["emr-sim"]
CMD ["serve"]
