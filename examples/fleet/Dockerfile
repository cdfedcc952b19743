# Build from the root of the repository, since repnet is a path dependency:
#   docker build -f examples/fleet/Dockerfile -t race-server:0.1.0 .
FROM rust:1.95-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends protobuf-compiler libprotobuf-dev
WORKDIR /src
COPY . .
RUN cargo build --release --locked --manifest-path examples/fleet/Cargo.toml

FROM debian:bookworm-slim
COPY --from=build /src/examples/fleet/target/release/race-server /usr/local/bin/
USER 1000:1000
EXPOSE 7777/udp 7780/tcp
# With no shell in between, SIGTERM reaches the server.
ENTRYPOINT ["race-server"]
CMD ["serve", "--address", "0.0.0.0:7777", "--metrics", "0.0.0.0:7780", "--token-key", "/keys/token.key", "--matches", "/matches"]
