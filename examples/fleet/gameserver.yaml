# For Agones's SDK server on your own machine: sdk-server --local -f gameserver.yaml
# No controller runs there to fill the status in from a spec, so the counter is in the status.
apiVersion: agones.dev/v1
kind: GameServer
metadata:
  name: race
status:
  state: Scheduled
  address: 127.0.0.1
  ports:
    - name: game
      port: 7777
  counters:
    players:
      count: 0
      capacity: 8
