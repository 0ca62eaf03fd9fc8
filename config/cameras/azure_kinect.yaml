# azure_kinect_ros_driver, with color_enabled:=true. Without colour, use depth/image_raw.
/**:
  ros__parameters:
    depth_topic: depth_to_rgb/image_raw
    color_topic: rgb/image_raw
    camera_info_topic: ""  # the one beside the depth topic in use
