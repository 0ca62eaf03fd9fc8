# Each target sets up a virtual environment of its own. STACK chooses what goes into it:
#   latest  current releases from PyPI, with ROS 2 as wheels; the default without ROS
#   system  the ROS 2 that is sourced in this shell; the default with ROS
#   distro  Debian's numba, OpenCV and cv_bridge with Jazzy as wheels; needs root, for apt
#   humble  the Python and the libraries of Ubuntu 22.04, without ROS; needs micromamba, for Python 3.10
PYTHON ?= python3
STACK ?= $(shell $(PYTHON) -c 'import os, rclpy; os.environ["ROS_DISTRO"]' 2>/dev/null && echo system || echo latest)
STACK := $(STACK)
VENV := .venv-$(STACK)
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
JAZZY := $(addprefix ros-jazzy-,rclpy rmw-fastrtps-cpp sensor-msgs std-srvs diagnostic-msgs visualization-msgs)
HUMBLE := numpy==1.21.5 numba==0.55.1 opencv-python-headless==4.5.4.60 pillow==9.0.1 setuptools==59.6.0
CONDA := micromamba create --quiet --yes --channel conda-forge
ARM_PYTHON := qemu-aarch64-static -cpu cortex-a72 -L /usr/aarch64-linux-gnu .venv-arm/bin/python

# The papers' kernels against their plain twins, then whole runs: at rest, in motion, with objects, and from saved models.
# The test of the warm-up starts a second Python, which qemu would not emulate, and 200 particles take it minutes.
CORE_TESTS := test/twins $(patsubst %,test/test_%.py,numba experts fusion predictors model_file objects zones driving) \
	-k '(past_someone or not test_driving) and not (after_the_warm_up or 200_particles)'

.PHONY: demo figures test test-core test-arm lint setup
.DELETE_ON_ERROR:

demo: $(VENV)/ready
	$(BIN)/depth_fg_seg demo --out demo.gif --overwrite

figures: $(VENV)/ready
	$(BIN)/python benchmarks/core.py headline

# The plugins that a sourced ROS brings are for older versions of pytest.
test: setup
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/python -m pytest $(ARGS)

test-core: $(VENV)/ready
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/python -m pytest $(CORE_TESTS) $(ARGS)

# A Jetson's libraries on a Raspberry Pi 4's processor. Needs micromamba, qemu-user-static and libc6-arm64-cross.
test-arm: .venv-arm/ready
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(ARM_PYTHON) -m pytest $(CORE_TESTS) $(ARGS)

lint: $(VENV)/ready
	$(PIP) ruff mypy types-PyYAML types-tqdm
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: $(VENV)/ready $(if $(filter system humble,$(STACK)),,$(VENV)/interfaces/ready)

# The wheels lack tf2_msgs and vision_msgs. This needs g++ and Python's headers.
$(VENV)/interfaces/ready: test/build_interfaces.py $(VENV)/ready
	$(BIN)/python $< >/dev/null
	touch $@

.venv-latest/ready: setup.py
	$(PYTHON) -m venv $(VENV)
	$(PIP) -e ".[ros,bags,test]"
	touch $(VENV)/COLCON_IGNORE $@

# cv_bridge works only with the major version of numpy that it was built for.
.venv-system/ready: setup.py
	$(PYTHON) -m venv --system-site-packages $(VENV)
	$(PIP) -e ".[bags,test]" "numpy==$$($(PYTHON) -c 'import numpy; print(numpy.__version__[0])').*"
	touch $(VENV)/COLCON_IGNORE $@

.venv-distro/ready: setup.py
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
		python3-numba python3-opencv python3-cv-bridge python3-pil python3-tqdm python3-yaml python3-venv \
		python3-dev g++ python3-tf2 python3-geometry-msgs python3-rospy >/dev/null
	/usr/bin/python3 -m venv --system-site-packages $(VENV)
	$(PIP) $(JAZZY) "numpy<2" rosbags pytest hypothesis psutil
	$(PIP) --use-pep517 --no-deps -e .
	touch $(VENV)/COLCON_IGNORE $@

.venv-humble/ready: setup.py
	$(CONDA) --prefix $(CURDIR)/$(VENV) python=3.10 pip
	$(PIP) $(HUMBLE) -e ".[bags,test]"
	touch $(VENV)/COLCON_IGNORE $@

.venv-arm/ready: setup.py
	$(CONDA) --prefix $(CURDIR)/.venv-arm --platform linux-aarch64 --no-pyc python=3.10 pip
	$(ARM_PYTHON) -m pip install --quiet --no-compile $(HUMBLE) pyyaml tqdm pytest hypothesis
	touch .venv-arm/COLCON_IGNORE $@
