# Every parameter at its default. Copy this, change what you need, and pass it as params_file:=.
/**:
  ros__parameters:
    # The algorithm. Changing it starts a new model. (fused, bayesnet, regpre, mog)
    method: "fused"

    # A pixel is in the mask if its probability is above this. (0 to 1)
    threshold: 0.5

    # False freezes the background, once it is 1 s old.
    learning: true

    # The time constant with which the background forgets. (1 to 3600 s)
    memory: 60.0

    # In fused, what has not moved for this long becomes background, people too. 0 is never. (0 to
    # 86400 s)
    absorb_after: 0.0

    # In fused, the smallest object to report; the default is 92 pixels at VGA. (0 to 0.5 of the
    # picture)
    min_object_size: 0.0003

    # Nothing nearer than this is foreground. (0 to 65 m)
    min_depth: 0.0

    # Nothing farther than this is foreground. (0 to 65 m)
    max_depth: 65.0

    # An image file. Where it is not black, nothing is foreground.
    ignore_mask: ""

    # The names of the zones. Each has its own parameters, such as NAME.points.
    zones: [""]

    # Threads for one frame. 0 is one for each core, up to 4. (0 to 16)
    threads: 0

    # False leaves colour out.
    # use_color: true

    # The most by which the stamps of a pair may differ. (0 to 1 s)
    color_tolerance: 0.02

    # The longest that a live depth frame waits for its colour. (0 to 1 s)
    color_wait: 0.05

    # Use colour whose frame_id or calibration differs from depth.
    trust_color_registration: false

    # Units of depth in a metre. 0 is 1000 for integers and 1 for floats. (0 to 1e+06)
    depth_scale: 0.0

    # The fixed frame in which TF gives the camera's pose. Empty uses no poses.
    odom_frame: "odom"

    # The longest that a live depth frame waits for its transform. (0 to 1 s)
    pose_wait: 0.1

    # Whether depth is raw (K and D of camera_info apply) or rectified (P applies). (auto, raw,
    # rectified)
    depth_lens: "auto"

    # Configure and activate at start.
    autostart: true

    # A model file: read at start, and written by ~/save_model.
    model_path: ""

    # Queue frames instead of dropping them, for repeatable results.
    replay: false

    # Goes before the relative names in the next three. Empty, or `.`, is the node's own.
    # camera_namespace: ""

    # Of several names, split by commas, the first with a publisher is used.
    # depth_topic: "depth/image"

    # The same, for colour.
    # color_topic: "color/image"

    # The same, for the calibration. camera_info beside the depth topic comes last.
    # camera_info_topic: "depth/camera_info"

    # The longest that a live depth frame waits for its ignore/mask. (0 to 1 s)
    ignore_wait: 0.1

    # Thins the points to one in each cube of this size. 0 keeps all. (0 to 1 m)
    voxel_size: 0.0

    # Take compressed images even where raw ones are offered.
    prefer_compressed: false
