display_name: Drain Extension
type: drain

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]
