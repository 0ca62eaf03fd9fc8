# One node for each camera, with outputs under /front and /rear. See docs/recipes.md.
launch:
  - group:
      - include:
          file: $(find-pkg-share depth_fg_seg)/launch/segmenter.launch.py
          arg:
            - {name: camera, value: realsense}
            - {name: camera_namespace, value: /front/camera}
            - {name: namespace, value: front}
  - group:
      - include:
          file: $(find-pkg-share depth_fg_seg)/launch/segmenter.launch.py
          arg:
            - {name: camera, value: realsense}
            - {name: camera_namespace, value: /rear/camera}
            - {name: namespace, value: rear}
