# A fixed camera over a robot arm. See docs/recipes.md.
/**:
  ros__parameters:
    odom_frame: world  # the root of the cell's TF tree, with z = 0 on the floor
    zones: ["loading", "approach"]
    loading:
      frame_id: world
      points: "[[1.5, -0.9], [2.5, -0.9], [2.5, 0.2], [1.5, 0.2]]"
      max_height: 1.8
    approach:
      frame_id: world
      points: "[[1.5, 0.2], [2.5, 0.2], [2.5, 1.2], [1.5, 1.2]]"
      max_height: 1.8
