image: {repository: team/pdconv, tag: "7", pullSecrets: [pull]}
roots:
  - {path: /out, volume: {emptyDir: {}}}
  - {path: /in put, readOnly: true, volume: {persistentVolumeClaim: {claimName: models}}}
state: {sizeGiB: 2000, storageClassName: fast}
tokenSecret: ""
clientCaSecret: callers
port: 8443
memoryMiB: 2048
cpuRequest: 0.5
metrics: {enabled: false}
extraArgs: [--keep-jobs=30d]
user: 1000770000
group: 1000770000
podAnnotations: {team: vision}
nodeSelector: {disk: ssd}
tolerations: [{key: storage, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: Exists}]}]
