# Sinkward's image, from a binary built on this machine. It needs no registry:
#   sh deploy/rootfs.sh && docker build -t sinkward -f deploy/Dockerfile target/rootfs
FROM scratch
COPY . /
USER 65532:65532
ENTRYPOINT ["sinkward"]
