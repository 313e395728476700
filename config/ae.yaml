# The most commonly changed settings of ae_node. docs/reference.md lists every setting.
# To override settings, copy them to another file and launch with config:=FILE.
/**/ae_node:
  ros__parameters:
    mode: auto  # or teach, frozen
