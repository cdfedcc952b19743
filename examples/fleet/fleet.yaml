apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: race
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: game
          portPolicy: Dynamic
          protocol: UDP
          containerPort: 7777 # As in the Dockerfile.
      health: # The server pings once a second.
        initialDelaySeconds: 5
        periodSeconds: 5
        failureThreshold: 3
      counters:
        players: # A counter must be declared here. The server sets its capacity.
          count: 0
      template:
        metadata:
          annotations:
            prometheus.io/scrape: "true"
            prometheus.io/port: "7780"
        spec:
          terminationGracePeriodSeconds: 30
          securityContext:
            fsGroup: 1000
          volumes:
            - name: keys
              secret:
                secretName: race-tokens
            - name: matches
              persistentVolumeClaim:
                claimName: race-matches # It must be ReadWriteMany.
          containers:
            - name: race-server
              image: race-server:0.1.0 # Put your registry in front.
              volumeMounts: # As in the Dockerfile.
                - { name: keys, mountPath: /keys, readOnly: true }
                - { name: matches, mountPath: /matches }
              resources:
                requests:
                  cpu: 100m
                  memory: 64Mi
