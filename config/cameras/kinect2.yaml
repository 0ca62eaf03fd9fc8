# kinect2_bridge: Kinect v2, at 960x540.
/**:
  ros__parameters:
    camera_namespace: /kinect2
    depth_topic: qhd/image_depth_rect
    color_topic: qhd/image_color_rect
    camera_info_topic: ""  # the one beside the depth topic in use
