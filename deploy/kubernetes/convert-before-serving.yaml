# This Deployment starts a model server only when its Paddle weights match the PyTorch checkpoint.
#
# The first Pod converts the checkpoint. Later Pods find the work done, unless the checkpoint has
# changed. Pods may safely start together, because the output appears only once it is complete.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: serve
spec:
  replicas: 2
  selector:
    matchLabels: {app: serve}
  template:
    metadata:
      labels: {app: serve}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: convert
          image: pdconv:0.2.0
          command: [pdconv, convert]
          args:
            - /data/model.pt
            - --output=/data/paddle/model.pdparams
            - --skip-done
            - --overwrite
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
      containers:
        # Replace this container with your own model server.
        - name: server
          image: your-server
          command: [python, serve.py]
          args: [/data/paddle/model.pdparams]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data, readOnly: true}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: checkpoints}
