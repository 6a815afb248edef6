"""Exits 0 only if TensorFlow sees a GPU. Without one it would run on the CPU and merely warn."""

import sys

from tensorflow.python.client import device_lib

if __name__ == "__main__" and not any(d.device_type == "GPU" for d in device_lib.list_local_devices()):
    sys.exit("TensorFlow lists no GPU device.")
