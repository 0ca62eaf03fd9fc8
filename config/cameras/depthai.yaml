# depthai_ros_driver: Luxonis OAK. It registers depth to colour by default.
/**:
  ros__parameters:
    camera_namespace: /oak
    depth_topic: stereo/image_raw
    color_topic: rgb/image_raw
    camera_info_topic: ""  # the one beside the depth topic in use
