# People in Nav2's local costmap and Collision Monitor. See docs/recipes.md.
depth_fg_seg:
  ros__parameters:
    voxel_size: 0.05

local_costmap:
  local_costmap:
    ros__parameters:
      # Keep your own layers. Inflation must come after people_layer.
      plugins: ["voxel_layer", "people_layer", "inflation_layer"]
      people_layer:
        # It starts empty at each update. Nav2's own layers would keep a trail, as these points clear nothing.
        plugin: "nav2_costmap_2d/NonPersistentVoxelLayer"
        combination_method: 1
        origin_z: 0.0  # the default is 16 m
        z_voxels: 16
        z_resolution: 0.125
        max_obstacle_height: 2.0
        observation_sources: people
        people:
          topic: /foreground/points
          data_type: "PointCloud2"
          marking: true
          clearing: false
          min_obstacle_height: 0.05
          max_obstacle_height: 2.0  # the default, 0, drops every point
          obstacle_max_range: 5.0
          observation_persistence: 0.5  # with 0, the last cloud is marked until the next one comes

collision_monitor:
  ros__parameters:
    # Keep your own polygons and sources in these two lists.
    polygons: ["FootprintApproach", "SlowNearPeople"]
    observation_sources: ["scan", "people"]
    FootprintApproach:
      sources_names: ["scan"]  # so that an old cloud of people cannot hold the robot
    SlowNearPeople:
      type: "circle"
      radius: 1.5
      action_type: "slowdown"
      slowdown_ratio: 0.4
      sources_names: ["people"]  # Humble does not know this, and slows down for every source
    people:
      type: "pointcloud"
      topic: /foreground/points
      min_height: 0.05
      max_height: 2.0  # the default is 0.5 m, which a camera often does not see on someone near
      source_timeout: 0.0  # or the robot stops whenever the mask is not valid
