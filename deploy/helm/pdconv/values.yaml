image:
  repository: pdconv
  # The chart's own version, if empty.
  tag: ""
  pullSecrets: []

# The folders that jobs may use. `volume` is any volume source that a Pod takes.
roots:
  - path: /data
    readOnly: false
    volume:
      persistentVolumeClaim: {claimName: checkpoints}

# The chart's own volume, for the job store, uploads and downloads. It must not be NFS.
state:
  # Transfers may fill nine tenths of it.
  sizeGiB: 64
  # The cluster's default, if empty.
  storageClassName: ""

# Secrets that you make first, with the keys tls.crt and tls.key; token; and ca.crt.
tlsSecret: pdconv-tls
tokenSecret: pdconv-token
# If set, callers need a certificate from this authority, and tokenSecret may be "".
clientCaSecret: ""

port: 7443

# The daemon's --memory. The container's request and limit are 128 MiB more.
memoryMiB: 1024
threads: 2
cpuRequest: "1"

metrics:
  enabled: true
  port: 9464

# Any other flags of pdconvd, such as --keep-jobs=30d.
extraArgs: []

# The owner of the outputs. Use your trainer's, so that each can read what the other writes.
user: 65532
group: 65532

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
