# Both programs, for amd64 and arm64:
#
#   docker build -t sansheng . && docker run --rm -t sansheng starter demo

# Go cross-compiles, so the build never runs under emulation.
FROM --platform=$BUILDPLATFORM golang:1.27.5 AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /programs/ ./starter ./worker

FROM debian:12.12-slim
# Agents' commands can use what is installed here. For other toolchains, build an image from this one.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git python3 tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home sansheng \
    && install -d -m 700 -o sansheng -g sansheng /var/lib/sansheng
COPY --from=build /programs/ /usr/local/bin/
USER 1000:1000
WORKDIR /home/sansheng
ENV SANSHENG_HOME=/var/lib/sansheng SANSHENG_LISTEN=0.0.0.0:7891
VOLUME /var/lib/sansheng
EXPOSE 7891
CMD ["worker"]
