# This Job converts each checkpoint during training, and the last one when training has ended.
#
# Kubernetes kills a sidecar soon after the Pod's last container exits, whatever it is doing. So the
# trainer is an init container, and the Pod's one container converts what is left, with no time
# limit. The Job is complete only if every checkpoint on the volume has been converted.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      # These codes mean bad usage, bad input and a lack of permission, which a retry will not cure.
      # After any other failure, Kubernetes starts a new Pod, which runs the trainer again.
      - action: FailJob
        onExitCodes: {containerName: finish, operator: In, values: [2, 3, 5]}
  template:
    spec:
      restartPolicy: Never
      # The sidecar has this long for its final pass, if the Pod is evicted or the trainer fails.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: watch
          restartPolicy: Always
          image: &image pdconv:0.2.0
          command: [pdconv, watch]
          args: &args
            - /data/run/step-{n#}.pt
            - --output=/data/paddle/step-{n}.pdparams
            # Put your model's mapping here. `pdconv convert --dry-run` checks it beforehand.
            - --transpose=*
            - --keep=*embed*
            - --memory=256MiB
            - --threads=2
          resources: &resources
            requests: {cpu: 500m, memory: 320Mi}
            limits: {memory: 320Mi}
          securityContext: &security
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
        # Replace this container with your trainer. It should resume from its last checkpoint.
        - name: trainer
          image: your-trainer
          command: [python, train.py]
          args: [/data/run]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: *mounts
      containers:
        - name: finish
          image: *image
          command: [pdconv, watch, --once]
          args: *args
          terminationMessagePolicy: FallbackToLogsOnError
          resources: *resources
          securityContext: *security
          volumeMounts: *mounts
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: checkpoints}
