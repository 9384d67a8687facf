image:
  repository: pdconv
  # An empty tag means the chart's own version.
  tag: ""
  pullSecrets: []

# Jobs may use only these folders. `volume` is any volume source that a Pod accepts.
roots:
  - path: /data
    readOnly: false
    volume:
      persistentVolumeClaim: {claimName: checkpoints}

# The chart claims this volume for the job store, uploads and downloads. It must not be on NFS.
state:
  # Uploads and downloads may fill nine tenths of the volume.
  sizeGiB: 64
  # An empty name means the cluster's default class.
  storageClassName: ""

# Make these secrets before you install the chart. The first needs the keys tls.crt and tls.key, and
# the second needs the key token.
tlsSecret: pdconv-tls
tokenSecret: pdconv-token
# If you name a secret here, callers need a certificate from the authority in its key ca.crt.
# tokenSecret may then be "".
clientCaSecret: ""

port: 7443

# This sets the daemon's --memory. The container's request and limit are 128 MiB more.
memoryMiB: 1024
threads: 2
cpuRequest: "1"

metrics:
  enabled: true
  port: 9464

# List any other flags of pdconvd here, such as --keep-jobs=30d.
extraArgs: []

# This user and group own the outputs. Use your trainer's, so that the trainer and the daemon can
# read each other's files.
user: 65532
group: 65532

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
