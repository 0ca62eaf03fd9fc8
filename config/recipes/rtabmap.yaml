# RTAB-Map on static/depth, with the robot's odometry from TF. See docs/recipes.md.
rtabmap:
  ros__parameters:
    frame_id: base_link
    odom_frame_id: odom
    subscribe_depth: true
    subscribe_rgb: true
    approx_sync: true
    # static/depth comes later than its colour frame, which must still be in the queue.
    topic_queue_size: 10
    sync_queue_size: 30
    Vis/DepthAsMask: "true"  # no features where depth is blank
    Mem/DepthAsMask: "true"
