display_name: Sketch Extension
type: sketch

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

tests:
  config:
    endpoint: localhost:0
