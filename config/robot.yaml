# Device settings for camera:=true and microphone:=true. docs/reference.md lists every setting.
# To override settings, copy them to another file and launch with config:=FILE.
/**/stereo_camera_node:
  ros__parameters:
    left: /dev/video0
    right: ""  # a second device, such as /dev/video2
    side_by_side: false  # true if one device outputs both images
    left_calibration: ""
    right_calibration: ""

/**/microphone_node:
  ros__parameters:
    device: ""  # substring of its name; empty selects the system default
