# The most commonly changed settings of dn_node. docs/reference.md lists every setting.
# To override settings, copy them to another file and launch with config:=FILE.
/**/dn_node:
  ros__parameters:
    mode: supervised  # or reinforce, practice, frozen
    labels:
      left_above: 0.2  # rad/s
      right_below: -0.2
    topics:
      prefer_compressed: false  # true if the images are sent over Wi-Fi
