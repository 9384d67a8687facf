# This Job divides one large conversion among 8 Pods, which share a ReadWriteMany volume.
#
# Each Pod reads and writes only its share of the shards. The last to finish publishes the folder.
apiVersion: batch/v1
kind: Job
metadata:
  name: convert
spec:
  completionMode: Indexed
  # This must equal the 8 in --part. With fewer completions, the folder would never appear.
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      # These codes mean bad usage, bad input and a lack of permission, which a retry will not cure.
      # After any other failure, Kubernetes runs that index again.
      - action: FailJob
        onExitCodes: {containerName: convert, operator: In, values: [2, 3, 5]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      # The Pods are spread over the nodes, because Pods on one node share its network link.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {batch.kubernetes.io/job-name: convert}
      containers:
        - name: convert
          image: pdconv:0.2.0
          command: [pdconv, convert]
          args:
            - /data/model.pt
            - --output=/data/paddle/model
            - --format=pdparams
            # Choose a size that gives each part several shards.
            - --max-shard-size=2GB
            - --part=$(JOB_COMPLETION_INDEX)/8
            # Put your model's mapping here. `pdconv convert --dry-run` checks it beforehand.
            - --transpose=*
            - --keep=*embed*
            - --memory=256MiB
            - --threads=2
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: "1", memory: 320Mi}
            limits: {memory: 320Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: checkpoints}
