FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X github.com/dotcall/dotcall/server.version=$VERSION" -o /out/dotcall ./cmd/dotcall \
    && mkdir /out/data

# It has certificate authorities, time zones and a user, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/dotcall /usr/local/bin/dotcall
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV DOTCALL_DATA=/data DOTCALL_LISTEN=:4790
VOLUME /data
EXPOSE 4790
ENTRYPOINT ["/usr/local/bin/dotcall"]
CMD ["serve"]
